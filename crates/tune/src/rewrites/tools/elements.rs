//! Finds each access to an element of an array or a buffer, whatever pointers and helpers lie between.

use super::helpers;
use crate::launch::Launch;
use crate::rewrites::Applied;
use itertools::{Itertools, chain};
use model::refusal::Refusal;
use source::syntax::{Dependence, Edits, Field, Flow, Node, NodeKind, Polynomial, Syntax, Variable};
use std::collections::HashSet;

#[derive(Clone, Copy)]
pub struct Element<'a> {
    /// The load, store or call, which may be of a part of the element.
    pub access: Node<'a>,
    /// `p[i]` or `*p`. `None` if the access takes the pointer itself, as `p->x` and `atomic_inc(p)` do.
    pub object: Option<Node<'a>>,
    pub pointer: Node<'a>,
    pub index: Option<Node<'a>>,
}

pub struct Elements<'a> {
    pub flow: Flow<'a>,
    /// The accesses are in the order of the text.
    pub all: Vec<Element<'a>>,
    /// The variables that always point to the first element.
    starts: HashSet<Variable<'a>>,
    /// Offsets count from this pointer, where they do not count from the first element.
    base: Option<Node<'a>>,
}

impl<'a> Elements<'a> {
    pub fn of(root: Variable<'a>) -> Result<Self, Refusal> {
        Self::in_flow(Flow::of(root))
    }

    pub fn in_flow(flow: Flow<'a>) -> Result<Self, Refusal> {
        let root = flow.root;
        let other_type =
            flow.carriers.iter().find(|each| each.type_name() != root.type_name() || each.levels() != 1);
        if let Some(lost) = flow.lost {
            return Err(Refusal::PointerLost(lost.line()));
        } else if let Some(other) = other_type {
            return Err(Refusal::Reinterpreted(other.declaration.line()));
        } else if let Some(change) = root.changes().first() {
            return Err(Refusal::PointerMoved(change.line()));
        }
        let all = Element::all_in(&flow)?;
        let mut starts = HashSet::from([root]);
        for &carrier in flow.carriers.iter().filter(|carrier| !carrier.is_cast()) {
            let mut sources = carrier.sources().into_iter().filter(|source| source.is_reachable());
            let is_start =
                |source: Node<'a>| source.uncast().variable().is_some_and(|from| starts.contains(&from));
            if carrier.changes().is_empty() && sources.all(is_start) {
                starts.insert(carrier);
            }
        }
        Ok(Self { flow, all, starts, base: None })
    }

    /// Also takes a buffer of bytes that is used through one typed pointer into it. Offsets then count from there.
    pub fn from_any_start(root: Variable<'a>) -> Result<Self, Refusal> {
        let why = match Self::of(root) {
            Err(why @ Refusal::Reinterpreted(_)) => why,
            outcome => return outcome,
        };
        let flow = Flow::of(root);
        let all = Element::all_in(&flow)?;
        let pointers = all.iter().map(|element| element.base().ok_or_else(|| why.clone()));
        let pointers: Vec<_> = pointers.try_collect()?;
        let is_common =
            |first: &&Node| pointers.iter().all(|other| Polynomial::of(*other) == Polynomial::of(**first));
        let base = pointers.first().filter(is_common).filter(|base| Dependence::of([**base]).is_steady());
        Ok(Self { base: Some(*base.ok_or(why)?), flow, all, starts: HashSet::new() })
    }

    /// A variable that points to the first element, and has the type by which the elements are used.
    pub fn typed_start(&self) -> Option<Variable<'a>> {
        let Some(base) = self.base else { return Some(self.flow.root) };
        base.variable()
            .filter(|it| it.only_value().and_then(|value| value.uncast().variable()) == Some(self.flow.root))
    }

    /// Whether its pointer is that to the first element.
    pub fn is_direct(&self, element: &Element<'a>) -> bool {
        element.pointer.bare().variable().is_some_and(|pointer| self.starts.contains(&pointer))
    }

    /// How many elements lie before it.
    pub fn offset(&self, element: &Element<'a>) -> Result<Polynomial<'a>, Refusal> {
        if self.is_direct(element) {
            return Ok(element.index.map(Polynomial::of).unwrap_or_default());
        }
        let index = element.index.map(Polynomial::of_offset).unwrap_or_default();
        if let Some(base) = self.base {
            return Ok(Polynomial::of(element.pointer).minus(&Polynomial::of(base)).plus(&index));
        }
        let is_start = |node: Node<'a>| node.variable().is_some_and(|each| self.starts.contains(&each));
        match Polynomial::of(element.pointer).split(is_start) {
            (once, rest) if once.constant() == Some(1) => Ok(rest.plus(&index)),
            _ => Err(Refusal::UnknownIndex(element.access.line())),
        }
    }

    /// Fails for a call that reaches several elements at once.
    pub fn require_single(&self) -> Result<(), Refusal> {
        let wide = self.all.iter().find(|each| each.access.callee().is_some() && !each.access.is_atomic());
        wide.map_or(Ok(()), |wide| {
            Err(Refusal::WideAccess(wide.access.word().to_string(), wide.access.line()))
        })
    }

    /// Fails unless a value can be written at every access, and mean what it does now.
    pub fn require_visible(&self, value: &Polynomial) -> Result<(), Refusal> {
        let hidden = self.all.iter().find(|each| !value.is_visible_at(each.access));
        hidden.map_or(Ok(()), |each| Err(Refusal::Shadowed(value.written(), each.access.line())))
    }

    pub fn require_in_kernel(&self) -> Result<(), Refusal> {
        self.flow.calls.first().map_or(Ok(()), |call| Err(Refusal::PassedToHelper(call.line())))
    }

    /// Names a pointer to the first element, for each access. A helper that lacks one is passed it.
    pub fn start_names(&self, edits: &mut Edits) -> Result<Vec<String>, Refusal> {
        let root = self.flow.root;
        let syntax = root.declaration.syntax;
        let passed = syntax.fresh_name(&format!("{}_start", root.name()));
        let visible = |element: &Element<'a>| {
            let mut starts = [root].into_iter().chain(self.flow.carriers.iter().copied());
            let own = element.pointer.bare().variable().filter(|_| self.is_direct(element));
            own.or_else(|| starts.find(|&each| self.starts.contains(&each) && element.access.means(each)))
        };
        let names = self.all.iter().map(|element| visible(element).map(Variable::name)).collect_vec();
        let lacking = self
            .all
            .iter()
            .zip(&names)
            .filter(|(_, name)| name.is_none())
            .map(|(each, _)| each.access)
            .collect_vec();
        let mut in_kernel = chain(lacking.clone(), helpers::calls_towards(syntax, &lacking))
            .filter(|place| place.function() == Some(syntax.kernel()));
        if let Some(place) = in_kernel.find(|place| !place.means(root)) {
            return Err(Refusal::Shadowed(root.name().into(), place.line()));
        }
        let declaration = format!("{} *{passed}", syntax.written(root.specifiers()));
        helpers::pass_down_as(edits, syntax, &lacking, &declaration, &passed, root.name());
        Ok(names.into_iter().map(|name| name.unwrap_or(&passed).to_owned()).collect())
    }
}

impl<'a> Element<'a> {
    fn all_in(flow: &Flow<'a>) -> Result<Vec<Self>, Refusal> {
        let accesses =
            flow.reads.iter().chain(&flow.writes).unique().sorted_by_key(|node| node.tokens().start);
        let all: Vec<_> = accesses.map(|&access| Self::of(access)).try_collect()?;
        Ok(all.into_iter().unique_by(|element| element.pointer).collect())
    }

    /// The pointer that its own is made from by adding elements of its type.
    fn base(&self) -> Option<Node<'a>> {
        let own = self.pointer.value_type().element()?;
        let sum = Polynomial::of(self.pointer);
        let base =
            sum.factors().filter(|factor| factor.value_type().element().is_some()).exactly_one().ok()?;
        base.value_type().element()?.is_like(&own).then_some(base)
    }

    pub fn of(access: Node<'a>) -> Result<Self, Refusal> {
        let arguments = access.arguments();
        let mut object = match arguments.iter().find(|argument| argument.value_type().element().is_some()) {
            Some(&pointer) => {
                match pointer.uncast().target().filter(|_| pointer.uncast().operator() == "&") {
                    Some(object) => object,
                    None => return Ok(Self { access, object: None, pointer, index: None }),
                }
            }
            None => access.bare(),
        };
        let unclear = || Refusal::UnknownAccess(access.line());
        loop {
            let inner = object.field(Field::Argument).ok_or_else(unclear)?;
            let is_member = inner.bare().kind() == NodeKind::FieldExpression;
            match object.operator() {
                "->" => return Ok(Self { access, object: None, pointer: inner, index: None }),
                operator if operator == "." || is_member || object.pointer_operand() != Some(inner) => {
                    object = inner.bare()
                }
                _ => {
                    return Ok(Self {
                        access,
                        object: Some(object),
                        pointer: inner,
                        index: object.field(Field::Index),
                    });
                }
            }
        }
    }
}

/// Gives the kernel its own copy of each helper that is passed this array, and that others call too.
pub fn isolate(launch: Launch, name: &str) -> Applied {
    let launch = helpers::isolate(launch, |syntax| Ok(Flow::of(syntax.table(name)?).calls))?;
    Flow::of(launch.syntax()?.table(name)?).require_unmixed()?;
    Ok(launch)
}

/// Moves each element of an array to the place that a new macro gives for its index, and gives that macro's name.
/// Pointers into the array go on counting in the old order.
pub fn reorder(
    edits: &mut Edits,
    syntax: &Syntax,
    name: &str,
    macro_name: &str,
    place: impl Fn(&str) -> String,
) -> Result<String, Refusal> {
    let elements = Elements::of(syntax.table(name)?)?;
    let root = elements.flow.root;
    elements.require_single()?;
    let mut parts = elements.all.iter().flat_map(|each| each.index.into_iter().chain([each.pointer]));
    if let Some(effect) = parts.find(|part| part.has_effect()) {
        return Err(Refusal::IndexHasEffect(effect.line()));
    }
    let is_volatile = |each: &Variable| each.specifier("volatile").is_some();
    let moved = syntax.fresh_name(macro_name);
    for (element, start) in elements.all.iter().zip(elements.start_names(edits)?) {
        let pointer = element.pointer.tokens();
        if !elements.is_direct(element)
            && elements.flow.carriers.iter().any(is_volatile)
            && !is_volatile(&root)
        {
            return Err(Refusal::VolatilePointer(element.access.line()));
        }
        match (element.object, element.index) {
            (_, Some(index)) if elements.is_direct(element) => {
                edits.enclose(index.tokens(), format!("{moved}("), ")")
            }
            (_, Some(index)) => {
                let (open, close) = if index.as_operand() == index.written() { ("", "") } else { ("(", ")") };
                edits.insert_before(pointer.start, format!("{start}[{moved}("));
                edits.replace(pointer.end..pointer.end + 1, format!(" - {start} + {open}"));
                edits.insert_after(index.tokens().end - 1, format!("{close})"));
            }
            (Some(object), None) => {
                edits.replace(object.tokens().start..pointer.start, format!("{start}[{moved}("));
                edits.insert_after(pointer.end - 1, format!(" - {start})]"));
            }
            (None, None) => edits.enclose(pointer, format!("({start} + {moved}(("), format!(") - {start}))")),
        }
    }
    let functions =
        elements.all.iter().filter_map(|each| each.access.function()).filter(|it| *it != syntax.kernel());
    let own = if root.is_kernel_parameter() { syntax.kernel() } else { root.declaration };
    let first = functions.chain([own]).map(|node| node.tokens_with_attributes().start).min().unwrap_or(0);
    let index = syntax.fresh_name("index");
    edits.insert_directive(first, &format!("#define {moved}({index}) ({})", place(&index)));
    Ok(moved)
}
