//! Proves that each element of a written buffer belongs to one iteration of the loops at which work-items take turns.

use super::bounds::Bounds;
use super::combine::Combine;
use super::elements::{Element, Elements};
use crate::launch::{Content, Launch};
use base::units::Bytes;
use itertools::Itertools;
use model::refusal::Refusal;
use model::tuning::{InPlace, Promise};
use source::syntax::{Counted, Dependence, Node, NodeKind, Polynomial, Variable};

pub struct Loop<'a> {
    pub counted: Counted<'a>,
    /// The first work-item starts here.
    pub first: Polynomial<'a>,
}

#[derive(Default)]
pub struct Owned {
    /// Whether the proof counts on it that all iterations would race at one element if the launch gave a stride of zero.
    pub stride_may_be_zero: bool,
    pub promises: Vec<Promise>,
}

/// An iteration's elements start at `start + stride * counter`, in loops whose first work-item starts at `first`.
struct Share<'a> {
    first: Polynomial<'a>,
    stride: Polynomial<'a>,
    start: Polynomial<'a>,
    shape: Shape<'a>,
}

enum Shape<'a> {
    Single,
    /// It has those up to the next iteration's, as in `out[3 * i + 2]`.
    Row,
    /// It has one in each plane of this size, at which the loop ends, as in `out[2 * n + i]`.
    Planes(Polynomial<'a>),
}

pub fn prove<'a>(launch: &Launch, buffer: Variable<'a>, loops: &[Loop<'a>]) -> Result<Owned, Refusal> {
    let elements = Elements::from_any_start(buffer)?;
    let may_meet = || Refusal::MayMeet(buffer.name().into());
    let parameters = buffer.declaration.syntax.kernel().parameters();
    let others = parameters.into_iter().filter(|&other| other.levels() > 0 && other != buffer).collect_vec();
    let mut alike = Vec::new();
    let mut owned = Owned::default();
    if elements.all.iter().all(|element| element.access.is_atomic()) {
        atomics_commute(&elements).then_some(()).ok_or(Refusal::MixedAtomics)?;
    } else {
        elements.require_single().and(elements.require_in_kernel())?;
        let (share, mut bounds) = Share::of(launch, &elements, loops).ok_or_else(may_meet)?;
        if matches!(share.shape, Shape::Single) && share.stride.constant().is_none() {
            owned.stride_may_be_zero =
                elements.flow.writes.iter().all(|&it| is_in_every_iteration(it, loops));
            let is_sound =
                owned.stride_may_be_zero || bounds.is_positive(elements.all[0].access, &share.stride);
            is_sound.then_some(()).ok_or_else(may_meet)?;
        }
        owned.promises = bounds.promises();
        let in_place = |&other| share.in_place(launch, &elements, other, loops, &owned.promises);
        alike.extend(others.iter().filter_map(in_place));
    }
    require_kept(launch, buffer.name(), &alike)?;
    owned.promises.extend((!others.is_empty()).then(|| Promise::ApartOrInPlace(buffer.name().into(), alike)));
    Ok(owned)
}

/// Whether the atomics that may meet at an element all combine in one way, so that their order does not matter.
fn atomics_commute(elements: &Elements) -> bool {
    let place = |element| elements.offset(element).ok()?.constant();
    elements.all.iter().array_combinations().all(|[one, other]| {
        Combine::of_atomic(one.access) == Combine::of_atomic(other.access)
            || place(one).zip(place(other)).is_some_and(|(one, other)| one != other)
    })
}

fn is_in_every_iteration<'a>(access: Node<'a>, loops: &[Loop<'a>]) -> bool {
    let innermost = access.ancestors().find(|outer| outer.is_loop());
    let own = loops.iter().map(|each| each.counted.node).find(|&node| Some(node) == innermost);
    let tests = |node: Node| node.conditions().ok().map(|all| all.len());
    own.and_then(tests).is_some_and(|before| tests(access) == Some(before))
}

impl<'a> Share<'a> {
    fn of<'l>(
        launch: &'l Launch,
        elements: &Elements<'a>,
        loops: &[Loop<'a>],
    ) -> Option<(Self, Bounds<'a, 'l>)> {
        have_one_id(&elements.all, loops).then_some(())?;
        let element = elements.all.first()?;
        let the_loop = loop_of(element, loops)?;
        let first = &the_loop.first;
        let (stride, rest) = the_loop.split(&elements.offset(element).ok()?);
        // A loop that starts elsewhere the next time gives an iteration to another work-item.
        first.dependence().changing.is_empty().then_some(())?;
        (stride.constant() != Some(0) && stride.dependence().is_uniform()).then_some(())?;
        let (_, steady) = rest.split(|factor| !Dependence::of([factor]).is_steady());
        let row_start = steady.minus(&Polynomial::number(steady.constant_term()));
        let planes = Shape::Planes(Polynomial::of(the_loop.counted.end));
        let shapes = [(Shape::Single, steady.clone()), (planes, steady), (Shape::Row, row_start)];
        shapes.into_iter().find_map(|(shape, start)| {
            let share = Self { first: first.clone(), stride: stride.clone(), start, shape };
            let bounds = share.covers(launch, elements, loops)?;
            Some((share, bounds))
        })
    }

    /// Proves that each access is to an element of the iteration that makes it.
    fn covers<'l>(
        &self,
        launch: &'l Launch,
        elements: &Elements<'a>,
        loops: &[Loop<'a>],
    ) -> Option<Bounds<'a, 'l>> {
        let mut bounds = Bounds::new(launch);
        for element in &elements.all {
            let the_loop = loop_of(element, loops)?;
            let (stride, rest) = the_loop.split(&elements.offset(element).ok()?);
            let past_start = rest.minus(&self.start);
            let is_own = match &self.shape {
                Shape::Single => past_start.constant() == Some(0),
                Shape::Row => bounds.within(element.access, &past_start, &stride),
                Shape::Planes(size) => {
                    let (_, left) = past_start.divided_by(size)?;
                    left.constant() == Some(0) && stride.constant() == Some(1) && the_loop.stays_below(size)
                }
            };
            (is_own && stride == self.stride && the_loop.first == self.first).then_some(())?;
        }
        Some(bounds)
    }

    /// `None` unless an iteration would keep to its own elements if the other argument were the very same buffer.
    fn in_place(
        &self,
        launch: &Launch,
        written: &Elements<'a>,
        other: Variable<'a>,
        loops: &[Loop<'a>],
        promised: &[Promise],
    ) -> Option<InPlace> {
        let others = Elements::of(other).ok()?;
        others.require_single().and(others.require_in_kernel()).ok()?;
        other.element_number().filter(|&number| written.flow.root.element_number() == Some(number))?;
        have_one_id(written.all.iter().chain(&others.all), loops).then_some(())?;
        let equal = match self.shape {
            Shape::Single => equal_for_same_index(written, &others, loops)?,
            _ => {
                let needed = self.covers(launch, &others, loops)?.promises();
                let is_promised = needed.iter().all(|promise| promised.contains(promise));
                (is_promised && Elements::of(written.flow.root).is_ok()).then(Vec::new)?
            }
        };
        Some(InPlace { other: other.name().into(), equal })
    }
}

impl<'a> Loop<'a> {
    /// What an offset multiplies the counter by, and the rest of it.
    fn split(&self, offset: &Polynomial<'a>) -> (Polynomial<'a>, Polynomial<'a>) {
        offset.split(|node| node.variable() == Some(self.counted.counter))
    }

    /// Whether the counter is never negative, and is always less than a size that is the same for the whole launch.
    fn stays_below(&self, size: &Polynomial<'a>) -> bool {
        let Counted { end, includes_end, .. } = self.counted;
        let is_end = Polynomial::of(end) == *size && !includes_end && size.dependence().is_uniform();
        is_end && self.first.constant() >= Some(0)
    }
}

fn loop_of<'l, 'a>(element: &Element<'a>, loops: &'l [Loop<'a>]) -> Option<&'l Loop<'a>> {
    loops.iter().find(|each| each.counted.node.body().contains(element.access))
}

/// An id that is spelled out lacks the global offset, so its loop gives an iteration to another work-item.
fn have_one_id<'e, 'a: 'e>(elements: impl IntoIterator<Item = &'e Element<'a>>, loops: &[Loop<'a>]) -> bool {
    let is_spelled_out =
        |each: &Loop| Node::ingredients([each.counted.start]).iter().any(|it| it.spelled_out_id().is_some());
    elements.into_iter().map(|element| loop_of(element, loops).map(is_spelled_out)).all_equal()
}

/// The pairs of arguments that have to be equal for an iteration to use the same element of both buffers.
fn equal_for_same_index<'a>(
    written: &Elements<'a>,
    others: &Elements<'a>,
    loops: &[Loop<'a>],
) -> Option<Vec<[String; 2]>> {
    let mut pairs = Vec::new();
    for element in &others.all {
        let the_loop = loop_of(element, loops)?.counted.node;
        let store = written.all.iter().find(|each| the_loop.contains(each.access))?;
        (others.is_direct(element) && written.is_direct(store)).then_some(())?;
        let [own, theirs] = [store.index?, element.index?].map(Node::descendants);
        (own.clone().count() == theirs.clone().count()).then_some(())?;
        for (own, theirs) in own.zip(theirs) {
            (own.kind() == theirs.kind() && own.operator() == theirs.operator()).then_some(())?;
            match own.variable().zip(theirs.variable()) {
                Some((own, theirs)) if own == theirs => {}
                Some((own, theirs)) => {
                    let is_value = |it: Variable| it.is_kernel_parameter() && it.changers().is_empty();
                    own.number().filter(|&number| {
                        theirs.number() == Some(number) && is_value(own) && is_value(theirs)
                    })?;
                    pairs.push([theirs.name().into(), own.name().into()]);
                }
                None if own.children().next().is_some() && own.kind() != NodeKind::TypeDescriptor => {}
                None => own.is_same(theirs).then_some(())?,
            }
        }
    }
    Some(pairs.into_iter().unique().collect())
}

/// Fails if this very launch shares the buffer in another way.
fn require_kept(launch: &Launch, buffer: &str, alike: &[InPlace]) -> Result<(), Refusal> {
    let named = |name: &str| launch.inputs.iter().position(|input| input.name() == name);
    let memory = |at: usize| match launch.inputs[at].content {
        Content::Same(first, offset) => (first, offset),
        _ => (at, Bytes(0)),
    };
    let value = |name: &String| named(name).map(|at| launch.inputs[at].bytes_passed());
    let own = named(buffer).ok_or(Refusal::SharedBuffer)?;
    let is_allowed = |at: usize| {
        let allowed = alike.iter().find(|each| named(&each.other) == Some(at));
        memory(at) == memory(own)
            && allowed.is_some_and(|it| it.equal.iter().all(|[a, b]| value(a) == value(b)))
    };
    let mut sharers = launch.buffers().filter(|&(at, _)| at != own && memory(at).0 == memory(own).0);
    sharers.all(|(at, _)| is_allowed(at)).then_some(()).ok_or(Refusal::SharedBuffer)
}
