//! Counts every launch, and decides which are distinct and which of those are recorded.

use crate::api::*;
use crate::arguments::{Value, is_shared};
use crate::cl::{self, Enqueue, OwnEvent, Query, Waits};
use crate::counters::LAUNCHES;
use crate::definition::Kernel;
use crate::guard::{self, guarded};
use crate::hashing::{mix, mix_sizes};
use crate::journal::{self, list, object, quoted};
use crate::refusal::Refusal;
use crate::shared::{self, Row};
use crate::sizes::Sizes;
use crate::snapshot::{Failure, Snapshot};
use crate::timing::{self, Sample};
use crate::{account, pending, stand_ins, state};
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
    /// With how many of the kernel's launches were recorded before it.
    Record(u64),
    Refuse(Refusal),
    /// It came before, but could not be recorded that time.
    Retry,
}

/// The keys of a launch without its plain values, and with them. A key is odd, since zero marks a free row.
fn keys(definition: u64, values: &[Value], sizes: &Sizes) -> [u64; 2] {
    let mut of_sizes = mix_sizes(mix_sizes(definition, sizes.global), sizes.local);
    let mut of_values = mix_sizes(0, sizes.offset);
    for (at, value) in values.iter().enumerate() {
        let key = if matches!(value, Value::Bytes(_)) { &mut of_values } else { &mut of_sizes };
        *key = mix(*key, value.hash());
        let Some(own) = value.memory() else { continue };
        for (other, earlier) in values[..at].iter().enumerate() {
            if let Some(earlier) = earlier.memory().filter(|earlier| own.overlaps(earlier)) {
                *key = mix(mix(*key, other as u64), own.start.wrapping_sub(earlier.start) as u64);
            }
        }
    }
    [of_sizes | 1, mix(of_sizes, of_values) | 1]
}

pub fn claim(key: u64) -> Option<(&'static Row, bool)> {
    let claimed = shared::get().claim(key);
    if claimed.is_none() {
        guard::stop("the program has too many distinct kernels");
    }
    claimed
}

fn classify(handle: Handle, sizes: &Sizes) -> Option<(&'static Row, Option<Notable>)> {
    let state = state::lock();
    let kernel = state.kernels.get(&handle)?;
    let notable = |key, plan| Notable { key, kernel: kernel.clone(), plan };
    let if_first = |key, plan| {
        let (row, is_first) = claim(key)?;
        Some((row, is_first.then(|| notable(key, plan))))
    };
    let id = kernel.definition.id;
    let key_of_all_with = |why: Refusal| mix(id, why as u64) | 1;
    if let Some(why) = if sizes.is_empty() { Some(Refusal::Empty) } else { kernel.refusal() } {
        return if_first(key_of_all_with(why), Plan::Refuse(why));
    }
    let [of_sizes, key] = keys(id, &kernel.values, sizes);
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
    let device = queue.device().and_then(|device| device.info(DEVICE_NAME).text()).unwrap_or_default();
    let Kernel { definition, values, .. } = kernel;
    let arguments = definition.parameters.iter().enumerate().map(|(at, parameter)| {
        // Nothing says where a pointer leads that we did not follow.
        let may_be_shared = is_shared(values, at) || matches!(values[at], Value::Unknown(_));
        object(&[
            ("name", &quoted(&parameter.name)),
            ("type_name", &quoted(&parameter.type_name)),
            ("value", &values[at].json()),
            ("is_shared", &may_be_shared),
        ])
    });
    let fields = object(&[
        ("key", key),
        ("definition", &definition.id),
        ("kernel", &quoted(&definition.name)),
        ("digest", &quoted(definition.recipe.as_ref().map(|recipe| recipe.digest()).unwrap_or_default())),
        ("has_any_size", &matches!(plan, Plan::Refuse(_))),
        ("device", &quoted(device)),
        ("global", &list(sizes.global)),
        ("local", &list(sizes.local)),
        ("offset", &list(sizes.offset)),
        ("arguments", &list(arguments)),
    ]);
    journal::write("seen", &fields);
}

impl Launch<'_> {
    /// Makes the launch exactly once, whatever becomes of our work: by `forward`, which is the call as it is, or by
    /// `enqueue`, which makes an event. In that case the result has the event for the program.
    #[inline(always)]
    pub fn watch(&self, forward: impl FnOnce() -> i32, enqueue: impl Enqueue) -> (i32, Option<OwnEvent>) {
        let Some((row, notable)) = guarded(|| classify(self.kernel.handle, &self.sizes)) else {
            return (forward(), None);
        };
        let mut snapshot =
            notable.and_then(|notable| guarded(|| account::own(|| self.begin_snapshot(notable))));
        let weight = timing::weight(row);
        if weight.is_none() && snapshot.is_none() {
            let result = forward();
            row[LAUNCHES].fetch_add((result == SUCCESS).into(), Relaxed);
            return (result, None);
        }
        let launched = match &mut snapshot {
            Some(snapshot) => snapshot.launch(self.waits, enqueue),
            None => self.queue.command(self.waits, enqueue),
        };
        row[LAUNCHES].fetch_add(launched.is_ok().into(), Relaxed);
        let sample = launched.clone().map(|event| Sample { event, row, weight: weight.unwrap_or(1) });
        let stand_in = guarded(|| {
            let Some(snapshot) = snapshot else {
                sample.ok()?.add_when_done();
                return None;
            };
            let last = account::own(|| snapshot.finish(sample, self.waits)).filter(|_| self.wants_event)?;
            stand_ins::add(&last, launched.clone().ok()?);
            Some(last)
        });
        launched.map_or_else(|code| (code, None), |event| (SUCCESS, stand_in.or(Some(event))))
    }

    #[cold]
    fn begin_snapshot(&self, notable: Notable) -> Option<Snapshot> {
        if notable.plan != Plan::Retry {
            announce(self.queue, &notable, &self.sizes);
        }
        let Notable { key, kernel, plan } = notable;
        let begun = match plan {
            Plan::Refuse(why) => Err(Failure::Final(why.to_string())),
            _ if self.may_strand_copies() => Err(Failure::ThisTime(
                "it waited for a user event, with sizes that a driver may refuse".into(),
            )),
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
    fn buffers_count_by_their_sizes_and_by_how_they_overlap() {
        let with = |second| keys(1, &[buffer(1, 0, 64), second], &SIZES);
        assert_eq!(with(buffer(2, 0, 32)), with(buffer(3, 0, 32)));
        assert_eq!(with(buffer(2, 0, 32)), with(buffer(1, 64, 32)));
        assert_ne!(with(buffer(2, 0, 32)), with(buffer(2, 0, 16)));
        assert_ne!(with(buffer(2, 0, 32)), with(buffer(1, 0, 32)));
        assert_ne!(with(buffer(1, 0, 32)), with(buffer(1, 32, 32)));
    }
}
