//! Counts every launch, and decides which are distinct and which of those are recorded.

use crate::arguments::{Value, is_shared};
use crate::cl::{self, Enqueue, OwnEvent, Query, Waits};
use crate::definition::Kernel;
use crate::disk::Heat;
use crate::guard::{self, guarded};
use crate::hashing::{hash, key};
use crate::shared::{self, Row};
use crate::sizes::Sizes;
use crate::snapshot::{Failure, Snapshot};
use crate::timing::{self, Sample};
use crate::{account, journal, pending, queues, stand_ins, state};
use opencl_sys::*;
use protocol::counters::LAUNCHES;
use protocol::journal::{Line, Seen, SeenArgument};
use protocol::refusal::{NotRecorded, Refusal};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A program whose every launch has a new step number would otherwise be recorded without end.
const MOST_OF_A_KERNEL: u64 = 32;
const MOST_OF_ONE_SIZE: u64 = 8;

/// The program's call that launches a kernel.
pub struct Launch<'a> {
    pub queue: cl::Queue,
    pub kernel: cl::Kernel,
    pub sizes: Sizes<'a>,
    pub waits: Waits<'a>,
    pub wants_event: bool,
    pub is_task: bool,
}

/// A launch that `capture` has to hear of.
struct Notable {
    key: u64,
    kernel: Kernel,
    plan: Plan,
}

#[derive(Clone, Copy, PartialEq)]
enum Plan {
    /// So many of the kernel's launches were recorded before this one.
    Record(u64),
    Refuse(Refusal),
    /// It came before, but could not be recorded that time.
    Retry,
}

/// The keys of a launch without its plain values, and with them.
fn keys(definition: u64, values: &[Value], sizes: &Sizes) -> [u64; 2] {
    let mut of_sizes = hash((definition, sizes.global, sizes.local));
    let mut of_values = hash(sizes.offset);
    for (at, value) in values.iter().enumerate() {
        let so_far = if matches!(value, Value::Bytes(_)) { &mut of_values } else { &mut of_sizes };
        *so_far = hash((*so_far, value.hash()));
        let Some(own) = value.memory() else { continue };
        for (other, earlier) in values[..at].iter().enumerate() {
            if let Some(earlier) = earlier.memory().filter(|earlier| own.overlaps(earlier)) {
                *so_far = hash((*so_far, other, own.start.wrapping_sub(earlier.start)));
            }
        }
    }
    [key(of_sizes), key((of_sizes, of_values))]
}

pub fn claim(key: u64) -> Option<(&'static Row, bool)> {
    let claimed = shared::get().claim(key);
    if claimed.is_none() {
        guard::stop("the program has too many distinct kernels");
    }
    claimed
}

fn classify(kernel: &Kernel, sizes: &Sizes) -> Option<(&'static Row, Option<Notable>)> {
    let notable = |key, plan| Notable { key, kernel: kernel.clone(), plan };
    let if_first = |key, plan| {
        let (row, is_first) = claim(key)?;
        Some((row, is_first.then(|| notable(key, plan))))
    };
    let id = kernel.definition.id;
    let key_of_all_with = |why: Refusal| key((id, why));
    if let Some(why) = if sizes.is_empty() { Some(Refusal::Empty) } else { kernel.refusal() } {
        return if_first(key_of_all_with(why), Plan::Refuse(why));
    }
    let [of_sizes, key] = keys(id, &kernel.values, sizes);
    if kernel.definition.heat.takes_retry() {
        let (row, is_first) = claim(key)?;
        return Some((row, Some(notable(key, if is_first { Plan::Record(0) } else { Plan::Retry }))));
    }
    if let Some(row) = shared::get().find(key) {
        return Some((row, shared::takes_retry(row).then(|| notable(key, Plan::Retry))));
    }
    let is_news = kernel.definition.history.lock().ok()?.learns_from(&kernel.values);
    let of_kernel = &claim(id | 1)?.0[LAUNCHES];
    if of_kernel.load(Relaxed) < MOST_OF_A_KERNEL
        && claim(of_sizes)?.0[LAUNCHES].fetch_add(1, Relaxed) < MOST_OF_ONE_SIZE
    {
        return if_first(key, Plan::Record(of_kernel.fetch_add(1, Relaxed)));
    }
    if_first(if is_news { key } else { key_of_all_with(Refusal::Enough) }, Plan::Refuse(Refusal::Enough))
}

fn announce(queue: cl::Queue, Notable { key, kernel, plan }: &Notable, sizes: &Sizes) {
    let device = queue.device().and_then(|device| device.info(CL_DEVICE_NAME).text()).unwrap_or_default();
    let Kernel { definition, values, .. } = kernel;
    let arguments = definition.parameters.iter().enumerate().map(|(at, parameter)| SeenArgument {
        name: parameter.name.clone(),
        type_name: parameter.type_name.clone(),
        value: values[at].for_journal(),
        // Nothing says where a pointer leads that we did not follow.
        is_shared: is_shared(values, at) || matches!(values[at], Value::Unknown(_)),
    });
    let counts = |sizes: &[usize]| sizes.iter().map(|&count| count as u64).collect();
    journal::write(Line::Seen(Seen {
        key: *key,
        definition: definition.id,
        kernel: definition.name.clone(),
        digest: definition.recipe.as_ref().map(|recipe| recipe.digest()).unwrap_or_default(),
        has_any_size: matches!(plan, Plan::Refuse(_)),
        device,
        global: counts(sizes.global),
        local: counts(sizes.local),
        offset: counts(sizes.offset),
        arguments: arguments.collect(),
    }));
}

#[inline(always)]
fn counted(row: &Row, result: i32) -> i32 {
    row[LAUNCHES].fetch_add((result == CL_SUCCESS).into(), Relaxed);
    result
}

impl Launch<'_> {
    /// Makes the launch exactly once, whatever becomes of our work: by `forward`, which is the call as it is, or by
    /// `enqueue`, which makes an event. In that case the result has the event for the program.
    #[inline(always)]
    pub fn watch(&self, forward: impl FnOnce() -> i32, enqueue: impl Enqueue) -> (i32, Option<OwnEvent>) {
        let classified = guarded(|| {
            let state = state::lock();
            let kernel = state.kernels.get(&self.kernel.handle)?;
            let (row, notable) = classify(kernel, &self.sizes)?;
            let weight = timing::weight(row);
            let heat = (weight.is_some() || notable.is_some()).then(|| kernel.definition.heat.clone());
            Some((row, notable, weight, heat))
        });
        let Some((row, notable, weight, heat)) = classified else { return (forward(), None) };
        if weight.is_none() && notable.is_none() {
            return (counted(row, forward()), None);
        }
        queues::timing(self.queue, || self.watch_closely(row, notable, weight, heat, forward, enqueue))
    }

    fn watch_closely(
        &self,
        row: &'static Row,
        notable: Option<Notable>,
        weight: Option<u64>,
        heat: Option<Arc<Heat>>,
        forward: impl FnOnce() -> i32,
        enqueue: impl Enqueue,
    ) -> (i32, Option<OwnEvent>) {
        let mut snapshot =
            notable.and_then(|notable| guarded(|| account::own(|| self.begin_snapshot(notable))));
        if weight.is_none() && snapshot.is_none() {
            return (counted(row, forward()), None);
        }
        let launched = match &mut snapshot {
            Some(snapshot) => snapshot.launch(self.waits, enqueue),
            None => self.queue.command(self.waits, enqueue),
        };
        row[LAUNCHES].fetch_add(launched.is_ok().into(), Relaxed);
        let sample = launched.clone().map(|event| Sample { event, row, weight: weight.unwrap_or(1), heat });
        let stand_in = guarded(|| {
            let Some(snapshot) = snapshot else {
                sample.ok()?.add_when_done();
                return None;
            };
            let last = account::own(|| snapshot.finish(sample, self.waits)).filter(|_| self.wants_event)?;
            stand_ins::add(&last, launched.clone().ok()?);
            Some(last)
        });
        launched.map_or_else(|code| (code, None), |event| (CL_SUCCESS, stand_in.or(Some(event))))
    }

    #[cold]
    fn begin_snapshot(&self, notable: Notable) -> Option<Snapshot> {
        if notable.plan != Plan::Retry {
            announce(self.queue, &notable, &self.sizes);
        }
        let Notable { key, kernel, plan } = notable;
        let begun = match plan {
            Plan::Refuse(why) => Err(Failure::Final(NotRecorded::Refused(why))),
            _ if self.may_strand_copies() => Err(Failure::ThisTime(NotRecorded::BehindUserEvent)),
            Plan::Record(1..) => Snapshot::begin(self.queue, key, kernel, false, self.waits),
            Plan::Record(0) | Plan::Retry => Snapshot::begin(self.queue, key, kernel, true, self.waits),
        };
        begun.map_err(|failure| failure.report(key)).ok()
    }

    /// If the driver refused the launch, our copies would hold up the queue for an event that the program may never set.
    fn may_strand_copies(&self) -> bool {
        let is_in_doubt = || self.sizes.is_in_doubt(self.kernel, self.queue.device()?);
        self.waits.count > 0 && pending::is_any_gate_open() && is_in_doubt() == Some(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{buffer, number};

    const SIZES: Sizes = Sizes { global: &[64], local: &[], offset: &[] };

    #[test]
    fn values_and_offsets_change_only_the_second_key() {
        let [of_sizes, key] = keys(1, &[number(1)], &SIZES);
        for other in [keys(1, &[number(2)], &SIZES), keys(1, &[number(1)], &Sizes { offset: &[8], ..SIZES })]
        {
            assert_eq!(other[0], of_sizes);
            assert_ne!(other[1], key);
        }
        assert_ne!(keys(1, &[number(1)], &Sizes { local: &[8], ..SIZES })[0], of_sizes);
        assert_ne!(keys(2, &[number(1)], &SIZES)[0], of_sizes);
    }

    #[test]
    fn the_order_of_sizes_and_where_a_list_ends_count() {
        let of = |global, local| keys(1, &[], &Sizes { global, local, offset: &[] });
        assert_ne!(of(&[8, 4], &[]), of(&[4, 8], &[]));
        assert_ne!(of(&[8, 4], &[]), of(&[8], &[4]));
    }

    #[test]
    fn every_bit_of_a_value_counts() {
        let with_bit = |bit: usize| keys(1, &[Value::Bytes((1u64 << bit).to_le_bytes()[..7].into())], &SIZES);
        assert_eq!(std::collections::BTreeSet::from_iter((0..=56).map(with_bit)).len(), 57);
    }

    #[test]
    fn buffers_count_by_their_sizes_and_by_how_they_overlap() {
        let with = |second| keys(1, &[buffer(1, 0, 64), second], &SIZES);
        assert_eq!(with(buffer(2, 0, 32)), with(buffer(3, 0, 32)));
        assert_eq!(with(buffer(2, 0, 32)), with(buffer(1, 64, 32)));
        assert_ne!(with(buffer(2, 0, 32)), with(buffer(2, 0, 16)));
        assert_ne!(with(buffer(2, 0, 32)), with(buffer(1, 0, 32)));
        assert_ne!(with(buffer(1, 0, 32)), with(buffer(1, 32, 32)));
    }
}
