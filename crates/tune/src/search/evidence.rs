//! Finds inputs for which the output can show a mistake. One that is all one value, or mostly NaN, cannot.

use super::judge::Trials;
use crate::launch::run::Reference;
use crate::launch::{Content, Data, Input, Launch};
use device::engine::Connected;
use model::data_type::Bounds;
use model::scalar::{Kind, Number};
use model::tuning::{Obstacle, Weakness};
use source::syntax::{Dependence, Field, Flow, Node};

/// The floats of each attempt lie in one of these ranges. Integers are changed only if they are all alike, since they
/// may be indices.
const RANGES: [[f64; 2]; 4] = [[0.0, 1.0], [1.0, 2.0], [-0.01, 0.01], [-1000.0, 1000.0]];

/// Gives the inputs that a winner has to be checked on too, which are none if the launch's own output will do.
pub fn telling_inputs(trials: &mut Trials) -> Result<Vec<(usize, Input)>, Obstacle> {
    let launch = &trials.original.launch;
    let weakness =
        |index| Some((index, trials.reference.weakness(index).filter(|_| !is_filled(launch, index))?));
    let all = (0..launch.inputs.len()).filter_map(weakness);
    let (sparse, blind): (Vec<_>, Vec<_>) =
        all.partition(|(_, weakness)| matches!(weakness, Weakness::MostlyOneValue));
    let (weak, ranges) = match (&sparse[..], &blind[..]) {
        ([], []) => return Ok(Vec::new()),
        ([first, ..], []) => (std::slice::from_ref(first), &RANGES[..1]),
        _ => (&blind[..], &RANGES[..]),
    };
    let mut attempts = ranges.iter().map(|&range| {
        let inputs = launch.inputs.iter().enumerate();
        Vec::from_iter(inputs.filter_map(|(index, input)| Some((index, varied(input, range, index as u64)?))))
    });
    let found = attempts.find(|inputs| !inputs.is_empty() && is_telling(trials, inputs, weak));
    trials.runner.release_buffers();
    match (found, blind.first()) {
        (None, Some(&(first, weakness))) => {
            Err(Obstacle::WeakOutput(launch.inputs[first].name().into(), weakness))
        }
        (found, _) => Ok(found.unwrap_or_default()),
    }
}

/// Whether the kernel only stores values in it that no data can change, as one that clears a buffer does.
fn is_filled(launch: &Launch, input: usize) -> bool {
    let Ok(syntax) = launch.syntax() else { return false };
    let flow = Flow::of(syntax.kernel().parameters()[input]);
    let is_uniform = |store: &Node| {
        let value =
            store.changer().filter(|change| change.operator() == "=").and_then(|it| it.field(Field::Right));
        value.is_some_and(|value| Dependence::of([value]).is_uniform())
    };
    launch.inputs[input].is_buffer() && flow.lost.is_none() && flow.writes.iter().all(is_uniform)
}

fn varied(input: &Input, [low, high]: [f64; 2], seed: u64) -> Option<Input> {
    let data = input.data().filter(|_| input.may_be_read && !input.is_out())?;
    let fields = &input.element.fields;
    let mut elements = data.bytes.chunks_exact(input.element.bytes);
    let count = elements.len();
    let first = elements.next()?;
    let bytes = if fields.iter().all(|field| field.scalar.kind != Kind::Float) {
        elements.all(|other| other == first).then_some(())?;
        let bounds = Bounds { low: "0".into(), high: "1".into(), includes_high: true };
        input.element.random(count, Some(&bounds), seed).ok()?
    } else {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = data.bytes.to_vec();
        for element in bytes.chunks_exact_mut(input.element.bytes) {
            for field in fields.iter().filter(|field| field.scalar.kind == Kind::Float) {
                field
                    .scalar
                    .store(Number::Real(low + (high - low) * random.f64()), &mut element[field.offset..]);
            }
        }
        bytes
    };
    Some(Input { content: Content::Memory { data: Data::new(bytes), image: input.image() }, ..input.clone() })
}

/// An output of one value does tell something if other inputs give it another.
fn is_telling(trials: &mut Trials, inputs: &[(usize, Input)], weak: &[(usize, Weakness)]) -> bool {
    let deadline = trials.deadline();
    let Trials { runner, reference: tuned, .. } = trials;
    let launch = tuned.launch.with_contents(inputs);
    runner.release_buffers();
    let other = runner.within(deadline, |runner| {
        let mut other = Reference::take(runner, &launch, tuned.tolerance)?;
        other.require_repeatable(runner, 1).map(|()| other)
    });
    other.is_ok_and(|other| {
        weak.iter().all(|&(index, _)| {
            let [own, others] = [&**tuned, &other].map(|each| each.changed().find(|(at, _)| *at == index));
            let has_changed =
                own.zip(others).is_some_and(|((_, own), (_, others))| own.after != others.after);
            has_changed && !matches!(other.weakness(index), Some(Weakness::NotFinite))
        })
    })
}
