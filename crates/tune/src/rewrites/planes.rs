//! Has the host store an array of structs as one array for each member.

use super::tools::elements::{Element, Elements};
use super::tools::{code, layout};
use super::{Applied, Offers, Problem, Rewrite, Role};
use crate::launch::{Launch, Original};
use itertools::Itertools;
use model::refusal::Refusal;
use model::tuning::Requirement::{NoCaller, SteadyNames};
use model::tuning::Slot;
use source::syntax::{Dependence, Edits, Field, Node, NodeKind, Shape, Syntax, Variable};
use std::collections::BTreeSet;

pub const REWRITE: Rewrite = Rewrite {
    name: "planes",
    is_drop_in: false,
    role: Role::Cure,
    cures: &[Problem::Strided],
    requires: &[NoCaller, SteadyNames],
    why: "Work-items that run together then read adjacent words, and the members that they do not use stay in memory.",
};

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    for (index, name) in layout::buffers(original) {
        if original.launch.inputs[index].element.members.iter().map(|member| member.count).sum::<usize>() > 1
        {
            let step = offers
                .add(format!("store {name} as a plane for each member"), move |launch| apply(launch, index));
            step.on([name]).promise_no_alias().slot = Slot::Layout(name.into());
        }
    }
    Ok(())
}

fn apply(mut launch: Launch, input: usize) -> Applied {
    let syntax = launch.syntax()?;
    let buffer = launch.inputs[input].clone();
    let name = buffer.name();
    let elements = Elements::of(syntax.table(name)?)?;
    elements.require_in_kernel()?;
    elements.require_single()?;
    let members = members(elements.flow.root).ok_or(Refusal::OddStruct)?;
    members.iter().try_for_each(|member| syntax.require_movable(member.specifiers()))?;
    if buffer.parameter.qualifiers.is_volatile {
        return Err(Refusal::Volatile);
    }
    let mut edits = Edits::new(&syntax);
    let pieces = buffer.element.members.clone();
    let rows = layout::rearrange(&mut launch, &mut edits, &syntax, input, buffer.element.bytes, pieces)?;
    let names =
        members.iter().map(|member| syntax.fresh_name(&format!("{name}_{}", member.name()))).collect();
    let mut planes = Planes { syntax: &syntax, edits, members, names, rows, used: BTreeSet::new() };
    for element in &elements.all {
        let offset = elements.offset(element)?;
        let index = element.index.filter(|_| elements.is_direct(element));
        let row = match index {
            Some(index) => (!index.has_effect()).then(|| Row {
                text: index.written(),
                term: index.as_term(),
                parts: vec![index],
            }),
            None => {
                (offset.is_visible_at(element.access) && !offset.factors().any(Node::has_effect)).then(|| {
                    let term = if offset.subtracts() { offset.as_operand() } else { offset.written() };
                    Row { text: offset.written(), term, parts: offset.factors().collect() }
                })
            }
        };
        let redirected = row.and_then(|row| planes.redirect(element, &row));
        redirected.ok_or_else(|| Refusal::NotOneMember(element.access.line()))?;
    }
    let Planes { mut edits, members, names, rows, used, .. } = planes;
    let space = format!("__{}", <&str>::from(buffer.parameter.qualifiers.space));
    let qualifiers = format!("{space}{}", if buffer.may_be_written { "" } else { " const" });
    let plane_of = syntax.fresh_name(&format!("{}_PLANE", name.to_uppercase()));
    let bytes = format!("({space} char *)");
    let mut lines = vec![format!(
        "#define {plane_of}(member) ({bytes}{name} + ({bytes}&{name}->member - {bytes}{name}) * {rows})"
    )];
    for at in used {
        let pointer = format!("{qualifiers} {} *", members[at].type_name());
        lines.push(format!("{pointer}{} = ({pointer}){plane_of}({});", names[at], members[at].name()));
    }
    code::prepend(&mut edits, &syntax, &lines);
    code::remove_unused(launch.with_source(edits.apply()?), &syntax)
}

fn members(buffer: Variable<'_>) -> Option<Vec<Variable<'_>>> {
    let Shape::Record(record) = buffer.declared_type().element()?.shape else { return None };
    let is_plain = |declaration: Node| {
        declaration.field(Field::Type).is_some_and(|kind| kind.field(Field::Body).is_none())
    };
    let members = record.body().children().flat_map(Variable::declared_by).collect_vec();
    let is_flat = record.body().children().all(is_plain) && members.iter().all(|member| member.levels() <= 1);
    let whole = record.parent().filter(|outer| outer.parent().is_some()).unwrap_or(record).tokens();
    let is_packed = { whole }.any(|token| record.syntax.word(token).contains("packed"));
    (record.kind() == NodeKind::StructSpecifier && is_flat && !is_packed).then_some(members)
}

/// The index of a struct.
struct Row<'a> {
    text: String,
    /// This text can stand after a `+`.
    term: String,
    parts: Vec<Node<'a>>,
}

struct Planes<'a> {
    syntax: &'a Syntax,
    edits: Edits<'a>,
    members: Vec<Variable<'a>>,
    /// The pointer to each member's plane has one of these names.
    names: Vec<String>,
    rows: String,
    used: BTreeSet<usize>,
}

impl<'a> Planes<'a> {
    fn redirect(&mut self, element: &Element<'a>, row: &Row<'a>) -> Option<()> {
        let named = element.object.unwrap_or(element.pointer);
        let user = named.user()?;
        let Some(at) = self.member_named_by(user) else { return self.copy(element.object?, user, row) };
        let (whole, item) = match self.members[at].levels() {
            0 => (user, None),
            _ => {
                user.user().and_then(|outer| Some((outer, Some(outer.field(Field::Index)?.as_operand()))))?
            }
        };
        let text = self.place(at, item.as_deref(), row);
        self.edits.replace(whole.tokens(), text);
        Some(())
    }

    fn member_named_by(&self, access: Node) -> Option<usize> {
        let name = access.field(Field::Member)?.word();
        self.members.iter().position(|member| member.name() == name)
    }

    fn place(&mut self, member: usize, item: Option<&str>, row: &Row) -> String {
        self.used.insert(member);
        match item {
            Some(item) => format!("{}[{item} * {} + {}]", self.names[member], self.rows, row.term),
            None => format!("{}[{}]", self.names[member], row.text),
        }
    }

    /// Turns `Star star = stars[i];` or `stars[i] = star;` into a statement for each member that is needed.
    fn copy(&mut self, object: Node<'a>, user: Node<'a>, row: &Row<'a>) -> Option<()> {
        let statement = user.parent().filter(|statement| !statement.is(Field::Initializer))?;
        let is_store = user.target() == Some(object);
        let is_assignment = user.operator() == "=" && statement.kind() == NodeKind::ExpressionStatement;
        let private = match Variable::declared_by(statement)[..] {
            [only] if user.kind() == NodeKind::InitDeclarator && only.is_private() && only.levels() == 0 => {
                only
            }
            _ if is_assignment => {
                user.field(if is_store { Field::Right } else { Field::Left })?.bare().variable()?
            }
            _ => return None,
        };
        let read: Option<BTreeSet<usize>> =
            private.uses().into_iter().map(|name| self.member_named_by(name.user()?)).collect();
        let mut lines =
            Vec::from_iter((!is_assignment).then(|| format!("{} {};", private.type_name(), private.name())));
        // The first member that is copied may change the index of the others.
        let made_from = Dependence::of(row.parts.iter().copied());
        let is_kept = made_from.changing.contains(&private) || (is_store && !made_from.loads.is_empty());
        let name = self.syntax.fresh_name("row");
        let kept = Row { text: name.clone(), term: name.clone(), parts: Vec::new() };
        lines.extend(is_kept.then(|| format!("const size_t {name} = {};", row.text)));
        let row = if is_kept { &kept } else { row };
        for at in read.unwrap_or((0..self.members.len()).collect()) {
            self.members[at].specifier("const").is_none().then_some(())?;
            let item = self.members[at].dimensions().first().map(|_| self.syntax.fresh_name("item"));
            let member = format!("{}.{}", private.name(), self.members[at].name());
            let own = item.as_ref().map_or(member.clone(), |item| format!("{member}[{item}]"));
            let place = self.place(at, item.as_deref(), row);
            let assignment = if is_store { format!("{place} = {own};") } else { format!("{own} = {place};") };
            lines.extend(match item {
                Some(item) => {
                    let head = format!(
                        "for (uint {item} = 0; {item} < sizeof({member}) / sizeof({member}[0]); {item}++)"
                    );
                    code::under(head, [assignment])
                }
                None => vec![assignment],
            });
        }
        code::replace(
            &mut self.edits,
            statement,
            if is_kept && is_assignment { code::block("", lines) } else { lines },
        );
        Some(())
    }
}
