//! The kernel that is profiled: its accesses, the variables that they may reach, and its calls, each with a number.

use crate::launch::{Content, Launch};
use crate::registers;
use base::text::{one_line, shorten};
use itertools::{Itertools, chain};
use model::profile::{Space, Unfollowed, Whereabouts};
use model::refusal::Refusal;
use source::syntax::{AccessSite, Lines, Node, Shape, Syntax, Variable};
use std::collections::{HashMap, HashSet};

/// A kernel may have this many accesses, and as many calls. A trace has 16 bits for each, and a counter for each access.
pub const MOST_SITES: usize = 16_384;
const LONGEST_CODE: usize = 200;

/// An argument or an array whose addresses are looked up while the kernel runs.
pub struct Region<'a> {
    pub variable: Variable<'a>,
    pub space: Space,
    /// `None` where only the compiler knows.
    pub bytes: Option<u64>,
    pub buffer: Option<usize>,
}

pub struct Subject<'a> {
    pub launch: &'a Launch,
    pub syntax: &'a Syntax,
    /// These accesses are traced.
    pub sites: Vec<AccessSite<'a>>,
    /// These accesses go to private arrays that the compiler can keep in registers.
    pub in_registers: Vec<AccessSite<'a>>,
    /// These accesses go through pointers to private variables that are no arrays.
    pub to_scalars: Vec<AccessSite<'a>>,
    pub unfollowed: Vec<(Node<'a>, Unfollowed)>,
    pub regions: Vec<Region<'a>>,
    /// The private arrays that have to be in memory.
    pub scratch: HashSet<Variable<'a>>,
    pub has_packed_structs: bool,
    /// The kernel's own calls of helpers. The first has the number 1.
    calls: Vec<Node<'a>>,
    call_numbers: HashMap<Node<'a>, usize>,
    lines: Lines<'a>,
}

impl<'a> Subject<'a> {
    pub fn new(launch: &'a Launch, syntax: &'a Syntax) -> Result<Self, Refusal> {
        let (all, unfollowed) = syntax.accesses();
        let is_private = |site: &AccessSite| site.space == Some(Space::Private) && site.roots.is_complete;
        let (private, mut sites): (Vec<_>, Vec<_>) = all.into_iter().partition(is_private);
        let (to_arrays, to_scalars): (Vec<_>, Vec<_>) =
            private.into_iter().partition(|site| site.roots.variables.iter().copied().any(holds_array));
        let scratch = registers::arrays_in_memory(&to_arrays);
        let (in_memory, in_registers): (Vec<_>, Vec<_>) = to_arrays
            .into_iter()
            .partition(|site| site.roots.variables.iter().any(|root| scratch.contains(root)));
        sites.extend(in_memory);
        let is_helper_call = |node: &Node| node.callee().is_some() && node.built_in().is_none();
        let calls = syntax.kernel().descendants().filter(is_helper_call).collect_vec();
        if sites.len().max(calls.len()) > MOST_SITES {
            return Err(Refusal::TooManySites(MOST_SITES));
        }
        Ok(Self {
            launch,
            syntax,
            sites,
            in_registers,
            to_scalars,
            unfollowed,
            regions: regions(launch, syntax),
            scratch,
            has_packed_structs: syntax
                .text
                .tokens
                .iter()
                .any(|token| token.text.trim_matches('_') == "packed"),
            call_numbers: calls.iter().copied().zip(1..).collect(),
            calls,
            lines: Lines::of(syntax),
        })
    }

    /// Only a call in the kernel itself has a number.
    pub fn caller_number(&self, call: Node<'a>) -> Option<usize> {
        self.call_numbers.get(&call).copied()
    }

    pub fn call(&self, number: usize) -> Option<Node<'a>> {
        self.calls.get(number.checked_sub(1)?).copied()
    }

    pub fn region_of(&self, variable: Variable<'a>) -> Option<usize> {
        self.regions.iter().position(|region| region.variable == variable)
    }

    pub fn whereabouts(&self, node: Node, caller: usize) -> Whereabouts {
        let helper = node.function().filter(|&function| function != self.syntax.kernel());
        let call = self.call(caller).map(|call| self.lines.place(call));
        Whereabouts {
            place: self.lines.place(node),
            code: shorten(&one_line(&node.written()), LONGEST_CODE),
            helper: helper.map(|function| (function.function_name().into(), call)),
            in_macro: self.lines.macro_of(node),
        }
    }

    /// What to call the variable of an access when no run has shown it.
    pub fn name_in_source(&self, site: &AccessSite<'a>, caller: usize) -> String {
        let named = || site.node.descendants().find_map(Node::variable).map_or("", Variable::name).into();
        match &site.roots_via(self.call(caller)).variables[..] {
            [] => named(),
            roots => roots.iter().map(|root| root.name()).sorted().dedup().join(" or "),
        }
    }
}

fn holds_array(variable: Variable) -> bool {
    match variable.declared_type().shape {
        Shape::Array(_) => true,
        Shape::Record(record) => {
            let declarations = record.body().descendants();
            let mut members = declarations.flat_map(Variable::declared_by);
            members.any(|member| member.declared_type().is_array())
        }
        _ => false,
    }
}

fn regions<'a>(launch: &Launch, syntax: &'a Syntax) -> Vec<Region<'a>> {
    let kernel = syntax.kernel();
    let parameters = kernel.parameters();
    let local_sizes: HashMap<_, _> = launch.local_arguments().collect();
    let arguments =
        launch.inputs.iter().zip(&parameters).enumerate().filter_map(|(at, (input, &variable))| {
            let (bytes, buffer) = match input.content {
                Content::Memory { image: None, .. } => (input.bytes().0, Some(at)),
                Content::Same(first, offset) => (launch.inputs[first].bytes().0 - offset.0, Some(first)),
                _ => (local_sizes.get(input.name())?.0, None),
            };
            Some(Region {
                variable,
                space: input.parameter.qualifiers.space.into(),
                bytes: Some(bytes),
                buffer,
            })
        });
    let is_visible = |table: &Variable| {
        table.declaration.tokens().end <= kernel.tokens().start
            && !table.uses().is_empty()
            && parameters.iter().all(|parameter| parameter.name() != table.name())
    };
    let tables = syntax.constant_arrays().into_iter().filter(is_visible);
    let own = Variable::declared_among(kernel.body().children());
    let arrays = chain(tables, own).filter_map(|variable| {
        let space =
            variable.declared_type().space.map(Space::from).filter(|&space| space != Space::Private)?;
        Some(Region { variable, space, bytes: None, buffer: None })
    });
    chain(arguments, arrays).collect()
}
