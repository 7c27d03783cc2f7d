//! An ideal access gives wrong values. This finds where those would steer the kernel: into other addresses, which may
//! be out of bounds, or into other work, whose time would say nothing.

use super::counting::Row;
use super::subject::Subject;
use itertools::{Itertools, chain};
use model::profile::{MemoryOperation, Untimed};
use source::syntax::{AccessSite, Field, Node, NodeKind, Variable};
use std::collections::{HashMap, HashSet};

/// A pointer's own value does not depend on what is stored through it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Value,
    Contents,
}

/// What wrong values must not decide.
#[derive(Clone, Copy, PartialEq)]
pub enum Guarded {
    Addresses,
    AddressesAndWork,
}

pub struct Steering<'a> {
    subject: &'a Subject<'a>,
    sites: HashMap<Node<'a>, &'a AccessSite<'a>>,
    /// What each access reaches, by the source and by the trace.
    reached: HashMap<Node<'a>, Vec<Variable<'a>>>,
    stores: HashMap<Variable<'a>, Vec<Node<'a>>>,
}

impl<'a> Steering<'a> {
    pub fn new(subject: &'a Subject<'a>, rows: &[Row]) -> Self {
        let all = chain!(&subject.sites, &subject.in_registers, &subject.to_scalars);
        let sites: HashMap<_, _> = all.map(|site| (site.node, site)).collect();
        let by_source =
            sites.values().flat_map(|site| site.roots.variables.iter().map(|&root| (site.node, root)));
        let by_trace = rows
            .iter()
            .filter_map(|row| Some((subject.sites[row.site].node, subject.regions[row.region?].variable)));
        let pairs = chain(by_source, by_trace).unique().collect_vec();
        let stores = pairs.iter().filter(|(node, _)| sites[node].operations != [MemoryOperation::Load]);
        let stores =
            stores.map(|&(node, variable)| (variable, node.changer().unwrap_or(node))).into_group_map();
        Self { subject, sites, reached: pairs.into_iter().into_group_map(), stores }
    }

    /// Fails with the first thing that wrong values from these accesses would steer.
    pub fn require_free<'r>(
        &self,
        rows: impl IntoIterator<Item = &'r Row>,
        guarded: Guarded,
    ) -> Result<(), Untimed> {
        let nodes = rows.into_iter().map(|row| self.subject.sites[row.site].node).collect();
        let steered = self.steered_by(&nodes, guarded);
        steered.map_or(Ok(()), |node| Err(Untimed::Steers(self.subject.whereabouts(node, 0).place)))
    }

    fn steered_by(&self, ideal: &HashSet<Node<'a>>, guarded: Guarded) -> Option<Node<'a>> {
        let stores = ideal.iter().filter(|node| self.sites[node].operations != [MemoryOperation::Load]);
        let spoiled: HashSet<_> = stores.flat_map(|node| self.reached_by(*node)).collect();
        let mut seen = HashSet::new();
        let mut followed = HashSet::new();
        self.subject.syntax.kernel_nodes().find(|&node| {
            let is_guarded = guarded == Guarded::AddressesAndWork || self.sites.contains_key(&node);
            let mut pending =
                if is_guarded && !ideal.contains(&node) { self.steered_from(node) } else { Vec::new() };
            while let Some(part) = pending.pop() {
                if ideal.contains(&part) || self.reached_by(part).any(|variable| spoiled.contains(&variable))
                {
                    return true;
                } else if seen.insert(part) {
                    pending.extend(chain(part.children(), part.returned()));
                    let values = part.variable().map(|variable| (variable, Part::Value));
                    let contents = self.reached_by(part).map(|variable| (variable, Part::Contents));
                    let new = chain(values, contents).filter(|&each| followed.insert(each));
                    pending.extend(new.flat_map(|(variable, part)| self.sources(variable, part)));
                }
            }
            false
        })
    }

    fn reached_by(&self, node: Node<'a>) -> impl Iterator<Item = Variable<'a>> {
        self.reached.get(&node).into_iter().flatten().copied()
    }

    /// The expressions that decide where an access goes, or how much work a statement does.
    fn steered_from(&self, node: Node<'a>) -> Vec<Node<'a>> {
        let is_retry = |part: Node| part.built_in().is_some_and(|name| name.contains("cmpxchg"));
        let is_work = |part: Node<'a>| {
            part.is_loop()
                || matches!(part.kind(), NodeKind::JumpStatement | NodeKind::ReturnStatement)
                || self.sites.contains_key(&part)
                || (part.callee().is_some() && part.built_in().is_none())
        };
        let mut branches =
            node.children().filter(|child| !child.is(Field::Condition)).flat_map(Node::descendants);
        match (self.sites.get(&node), node.field(Field::Condition)) {
            (Some(site), _) => site.address(),
            // A loop that retries a compare-and-swap ends whatever the values are.
            (_, Some(_)) if node.is_loop() && node.descendants().any(is_retry) => Vec::new(),
            (_, Some(condition)) if node.is_loop() || branches.any(is_work) => vec![condition],
            _ => Vec::new(),
        }
    }

    fn sources(&self, variable: Variable<'a>, part: Part) -> Vec<Node<'a>> {
        let mut sources = variable.sources();
        sources.extend(variable.uses().into_iter().filter_map(Node::changer));
        if part == Part::Contents || variable.declared_type().element().is_none() {
            sources.extend(self.stores.get(&variable).into_iter().flatten());
        }
        sources
    }
}
