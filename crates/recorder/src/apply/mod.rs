//! `clmembench apply`: makes a tuned launch in the place of the program's, wherever that is known to be right.
//!
//! The program keeps its own kernels, and we launch twins of them, so none of its handles or queries changes.

pub mod callbacks;
mod check;
mod compare;
pub mod contexts;
mod fit;
mod nudge;

use crate::arguments::{Kind, Value};
use crate::cl::{Enqueue, OwnEvent};
use crate::definition::{Definition, Kernel, Parameter};
use crate::guard::guarded;
use crate::hashing::key;
use crate::launches::{Launch, claim};
use crate::recipe::Recipe;
use crate::schedule::{Stakes, Traits, Turn};
use crate::shared::{self, Row};
use crate::timing::{self, Sample};
use crate::twins::{Loan, Twins};
use crate::{cl, journal, pending, queues, state};
use check::Verdict;
use fit::Fit;
use opencl_sys::*;
use protocol::counters::LAUNCHES;
use protocol::journal::{LeftAlone, Line, Replaced};
use protocol::plan::{Plan, Takes, TunedKernel, check_ns};
use protocol::refusal::{Passed, Refusal};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

#[inline(always)]
pub fn plan() -> Option<&'static Plan> {
    shared::get().plan.as_ref()
}

fn checks_all() -> bool {
    plan().is_some_and(|plan| plan.checks_all)
}

pub fn tuned(name: &str, recipe: &Result<Arc<Recipe>, Refusal>) -> Result<&'static TunedKernel, Passed> {
    let kernels = plan().into_iter().flat_map(|plan| &plan.kernels);
    let mut namesakes = kernels.filter(|kernel| kernel.name == name).peekable();
    namesakes.peek().ok_or(Passed::NotTuned)?;
    let digest = recipe.as_ref().map_err(|why| Passed::Unknown(*why))?.digest();
    match namesakes.find(|kernel| kernel.digest == digest) {
        _ if plan().is_some_and(|plan| plan.is_outdated) => Err(Passed::Outdated),
        // The command has left out those that the user has not allowed.
        Some(kernel) if kernel.replacements.is_empty() => Err(Passed::ReordersSums),
        found => found.ok_or(Passed::OtherBuild),
    }
}

pub fn parameters(tuned: &TunedKernel) -> Vec<Parameter> {
    let kind = |takes: &Takes| match takes {
        Takes::Value => Kind::Bytes,
        Takes::Local => Kind::Local,
        Takes::Sampler => Kind::MaybeSampler,
        Takes::Buffer { .. } | Takes::Image { .. } => Kind::Memory,
    };
    let all = tuned.parameters.iter();
    all.map(|own| Parameter { name: own.name.clone(), type_name: String::new(), kind: kind(&own.takes) })
        .collect()
}

/// A replacement with its arguments set.
pub struct Ready {
    loan: Loan,
    fit: Fit,
}

enum Choice {
    Replace(Ready),
    /// The replacement that fits has not been built yet.
    Build(Arc<Twins>, usize),
}

/// Makes the launch exactly once: as a replacement, by `enqueue` within a check, or by `forward`, which is the program's
/// call as it is.
#[inline(always)]
pub fn launch(
    launch: &Launch,
    forward: impl FnOnce() -> i32,
    enqueue: impl Enqueue,
) -> (i32, Option<OwnEvent>) {
    if let Some(row) = guarded(|| row_if_never_replaced(launch.kernel)) {
        let result = forward();
        row[LAUNCHES].fetch_add((result == CL_SUCCESS).into(), Relaxed);
        return (result, None);
    }
    let Some((definition, ready)) = guarded(|| prepare(launch)) else { return (forward(), None) };
    let made = ready.and_then(|ready| {
        let traits = traits(launch, &ready);
        let turn = ready.loan.twins.schedule.lock().turn(traits);
        match turn {
            _ if shared::get().find(key_of_difference(&definition)).is_some() => Err(Passed::Differed),
            Turn::Varies => Err(Passed::Varies),
            Turn::Replace if !checks_all() => replace(launch, &definition, ready),
            Turn::Pass if !checks_all() => Err(Passed::Unchecked),
            Turn::NotRepaid if !checks_all() => Err(Passed::NotRepaid),
            _ => checked(launch, &definition, &ready, traits, enqueue).map(Some),
        }
    });
    let why = match made {
        Ok(event) => return (CL_SUCCESS, event),
        Err(why) => why,
    };
    let result = forward();
    if result == CL_SUCCESS {
        guarded(|| count_passed(&definition, why));
    }
    (result, None)
}

/// Most launches are of such kernels, so they cost one lookup and no call to the driver.
#[inline(always)]
fn row_if_never_replaced(kernel: cl::Kernel) -> Option<&'static Row> {
    state::lock().kernels.get(&kernel.handle)?.definition.never_replaced.get().copied()
}

fn prepare(launch: &Launch) -> Option<(Arc<Definition>, Result<Ready, Passed>)> {
    let device = launch.queue.device();
    loop {
        let state = state::lock();
        let kernel = state.kernels.get(&launch.kernel.handle)?;
        let definition = kernel.definition.clone();
        let choice = choose(launch, kernel, device);
        drop(state);
        let ready = match choice {
            Ok(Choice::Build(..)) if callbacks::is_within_one() => Err(Passed::MayNotWait),
            Ok(Choice::Build(twins, replacement)) => {
                twins.build(replacement, launch.kernel.context()?);
                continue;
            }
            Ok(Choice::Replace(mut ready)) => {
                ready.loan.set_arguments(launch.sizes.global).map(|()| ready).ok_or(Passed::LaunchRefused)
            }
            Err(why) => Err(why),
        };
        return Some((definition, ready));
    }
}

/// It runs under the lock. If no replacement fits, the reason is that of the last, which asks the least.
fn choose(launch: &Launch, kernel: &Kernel, device: Option<cl::Device>) -> Result<Choice, Passed> {
    let tuned = kernel.definition.tuned?;
    let is_here = |twins: &&Arc<Twins>| device.is_some_and(|device| device.handle == twins.device.handle);
    let twins = kernel.twins.iter().find(is_here).ok_or(Passed::OtherDevice)?;
    if let Some(why) = kernel.refusal().or(launch.sizes.is_empty().then_some(Refusal::Empty)) {
        return Err(Passed::Unknown(why));
    } else if launch.is_task {
        return Err(Passed::Task);
    }
    let mut why = Passed::NotTuned;
    for (at, replacement) in tuned.replacements.iter().enumerate() {
        why = match (
            fit::of(tuned, replacement, launch.sizes, &kernel.values, twins.most_in_group),
            twins.is_built(at),
        ) {
            (Err(why), _) => why,
            (Ok(_), Some(false)) => Passed::NotBuilt,
            (Ok(_), None) => {
                let stakes = stakes(tuned, at, launch.sizes.global, &kernel.values);
                let is_due = checks_all() || twins.schedule.lock().is_worth_building(stakes);
                return is_due.then(|| Choice::Build(twins.clone(), at)).ok_or(Passed::NotRepaid);
            }
            (Ok(fit), Some(true)) => {
                return Ok(Choice::Replace(Ready { loan: twins.lend(at, &kernel.values), fit }));
            }
        };
    }
    Err(why)
}

fn stakes(tuned: &TunedKernel, replacement: usize, global: &[usize], values: &[Value]) -> Stakes {
    let written = values.iter().zip(&tuned.parameters).filter(|(_, parameter)| parameter.takes.is_written());
    let written_bytes = written.filter_map(|(value, _)| value.memory()).map(|memory| memory.bytes).sum();
    let captured = tuned.captured.iter().find(|time| time.global == global).or(tuned.captured.first());
    let run_ns: u64 = tuned.captured.iter().map(|time| time.ns * time.launches).sum();
    let saved_share = 1.0 - 1.0 / tuned.replacements[replacement].speedup;
    Stakes {
        check_ns: check_ns(written_bytes),
        saving_ns: captured.map_or(0, |time| (time.ns as f64 * saved_share) as u64),
        run_saving_ns: (run_ns as f64 * saved_share) as u64,
    }
}

fn traits(launch: &Launch, Ready { loan, .. }: &Ready) -> Traits {
    let stakes = stakes(loan.twins.tuned, loan.replacement, launch.sizes.global, loan.values());
    Traits::of(loan.replacement, launch.sizes, loan.values(), stakes)
}

/// A row with this key marks the kernel for all the program's processes.
fn key_of_difference(definition: &Definition) -> u64 {
    key((definition.id, u64::MAX))
}

/// Gives the event of the program's own launch. After an error, that is still to be made.
fn checked(
    launch: &Launch,
    definition: &Definition,
    ready: &Ready,
    traits: Traits,
    enqueue: impl Enqueue,
) -> Result<OwnEvent, Passed> {
    if callbacks::is_within_one() || callbacks::has_stalled_a_wait() || pending::is_any_gate_open() {
        return Err(Passed::MayNotWait);
    }
    let schedule = &ready.loan.twins.schedule;
    let (event, verdict) =
        check::launch(launch, ready, enqueue).inspect_err(|_| schedule.lock().note_unfinished())?;
    guarded(|| {
        count_passed(definition, if let Verdict::Unknown(why) = verdict { why } else { Passed::Checked })?;
        match verdict {
            Verdict::Same => schedule.lock().note_passed(traits),
            Verdict::Unknown(Passed::Varies) => schedule.lock().note_varying(),
            Verdict::Unknown(_) => schedule.lock().note_unfinished(),
            Verdict::Differs(how) if claim(key_of_difference(definition))?.1 => {
                journal::write(Line::Differed { definition: definition.id, how });
            }
            Verdict::Differs(_) => {}
        }
        Some(())
    });
    Ok(event)
}

/// Gives the event for the program. After an error, the launch is still to be made.
fn replace(launch: &Launch, definition: &Definition, ready: Ready) -> Result<Option<OwnEvent>, Passed> {
    let row =
        guarded(|| replaced_row(definition, &ready, launch.sizes.global)).ok_or(Passed::LaunchRefused)?;
    let weight = timing::weight(row).filter(|_| timing::is_wanted());
    let enqueue = launch.queue.launch_of(ready.loan.kernel().0, ready.fit.sizes());
    let event = if weight.is_some() {
        let timed = queues::timing(launch.queue, || launch.queue.command(launch.waits, enqueue));
        Some(timed.map_err(|_| Passed::LaunchRefused)?)
    } else if launch.wants_event {
        Some(launch.queue.command(launch.waits, enqueue).map_err(|_| Passed::LaunchRefused)?)
    } else if { enqueue }(launch.waits.count, launch.waits.list.map_or(null(), <[_]>::as_ptr), null_mut())
        == CL_SUCCESS
    {
        None
    } else {
        return Err(Passed::LaunchRefused);
    };
    ready.loan.give_back();
    row[LAUNCHES].fetch_add(1, Relaxed);
    if let (Some(event), Some(weight)) = (&event, weight) {
        guarded(|| {
            Sample { event: event.clone(), row, weight, heat: None }.add_when_done();
            Some(())
        });
    }
    Ok(event)
}

/// There is one for each captured global size, and one for all other sizes.
fn replaced_row(definition: &Definition, ready: &Ready, global: &[usize]) -> Option<&'static Row> {
    let tuned = definition.tuned.ok()?;
    let captured = tuned.captured.iter().position(|time| time.global == global);
    let key = key((definition.id, ready.loan.replacement, captured));
    let (row, is_first) = claim(key)?;
    if is_first {
        let captured_ns = captured.map(|at| tuned.captured[at].ns);
        let kernel = definition.name.clone();
        journal::write(Line::Replaced(Replaced { key, definition: definition.id, kernel, captured_ns }));
    }
    Some(row)
}

fn count_passed(definition: &Definition, why: Passed) -> Option<()> {
    let key = key((!definition.id, why));
    let (row, is_first) = claim(key)?;
    row[LAUNCHES].fetch_add(1, Relaxed);
    if definition.tuned.is_err() {
        definition.never_replaced.get_or_init(|| row);
    }
    if is_first {
        let kernel = definition.name.clone();
        let parameters = definition.parameters.iter().map(|parameter| parameter.name.clone()).collect();
        journal::write(Line::LeftAlone(LeftAlone {
            key,
            definition: definition.id,
            kernel,
            parameters,
            why,
        }));
    }
    Some(())
}
