//! Keeps the disk for the kernels that take the most time, which shows only as the program runs.
//!
//! A launch that finds no room takes that of launches which stand for much less time for each byte. A kernel that is left
//! with no recording tries again whenever its time has doubled.

use crate::{journal, shared};
use protocol::journal::Line;
use protocol::refusal::NotRecorded;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// A launch gives way only to one with this many times its time for each byte, so that two do not take turns.
const ADVANTAGE: f64 = 2.0;

/// How much of the device's time a kernel has taken in this process.
pub struct Heat {
    ns: AtomicU64,
    /// While it has no recording for lack of room, it tries again at this time.
    retry_at_ns: AtomicU64,
}

/// A launch that this process has recorded.
struct Holder {
    key: u64,
    heat: Arc<Heat>,
    /// Each file comes with its size. Launches share the files that hold the same data.
    files: Vec<(String, u64)>,
}

static HOLDERS: Mutex<Vec<Holder>> = Mutex::new(Vec::new());

impl Default for Heat {
    fn default() -> Self {
        Self { ns: 0.into(), retry_at_ns: u64::MAX.into() }
    }
}

impl Heat {
    pub fn add(&self, ns: u64) {
        self.ns.fetch_add(ns, Relaxed);
    }

    /// Whether this is the one thread that is to try recording the kernel again.
    #[inline(always)]
    pub fn takes_retry(&self) -> bool {
        let due = self.retry_at_ns.load(Relaxed);
        due <= self.ns.load(Relaxed)
            && self.retry_at_ns.compare_exchange(due, u64::MAX, Relaxed, Relaxed).is_ok()
    }

    pub fn is_timed(&self) -> bool {
        self.ns.load(Relaxed) > 0
    }

    pub fn retry_later(&self) {
        self.retry_at_ns.store(2 * self.ns.load(Relaxed) + 1, Relaxed);
    }

    fn for_each_byte(&self, bytes: u64) -> f64 {
        self.ns.load(Relaxed) as f64 / bytes.max(1) as f64
    }
}

pub fn hold(key: u64, heat: &Arc<Heat>, files: Vec<(String, u64)>) {
    if let Ok(mut holders) = HOLDERS.lock() {
        holders.push(Holder { key, heat: heat.clone(), files });
    }
}

pub fn is_held(heat: &Arc<Heat>) -> bool {
    HOLDERS.lock().is_ok_and(|holders| holders.iter().any(|holder| Arc::ptr_eq(&holder.heat, heat)))
}

/// Whether a kernel's only recording could have room. One that has no time yet may turn out to be worth any other.
pub fn may_have_room(heat: &Heat, bytes: u64) -> bool {
    let worth = if heat.is_timed() { heat.for_each_byte(bytes) } else { f64::MAX };
    HOLDERS.lock().is_ok_and(|holders| to_drop(&holders, worth, bytes).is_some())
}

/// Drops other launches' data until a kernel's only recording fits, if that can be done at all.
pub fn make_room(heat: &Heat, bytes: u64) -> Option<()> {
    let mut holders = HOLDERS.lock().ok()?;
    for key in to_drop(&holders, heat.for_each_byte(bytes), bytes)? {
        let at = holders.iter().position(|holder| holder.key == key)?;
        let dropped = holders.remove(at);
        for (name, size) in
            dropped.files.iter().filter(|file| !holders.iter().any(|other| other.files.contains(file)))
        {
            shared::get().remove(name, *size);
        }
        journal::write(Line::NotRecorded(key, NotRecorded::OverLimit));
        if !holders.iter().any(|other| Arc::ptr_eq(&other.heat, &dropped.heat)) {
            dropped.heat.retry_later();
        }
    }
    Some(())
}

/// The keys of the launches that have to go. A kernel's later launches go before the only one of any kernel.
fn to_drop(holders: &[Holder], worth: f64, bytes: u64) -> Option<Vec<u64>> {
    let own_worth = |(at, holder): (usize, &Holder)| {
        let is_first = !holders[..at].iter().any(|earlier| Arc::ptr_eq(&earlier.heat, &holder.heat));
        let size = holder.files.iter().map(|(_, size)| size).sum();
        (if is_first { holder.heat.for_each_byte(size) } else { 0.0 }, at)
    };
    let mut order = Vec::from_iter(holders.iter().enumerate().map(own_worth));
    order.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
    let mut cheaper = order.into_iter().take_while(|(own, _)| ADVANTAGE * own <= worth);
    let mut keys = Vec::new();
    let mut freed = 0;
    while !shared::get().has_room(bytes.saturating_sub(freed), 1.0) {
        let holder = &holders[cheaper.next()?.1];
        keys.push(holder.key);
        let is_kept = |file: &&(String, u64)| {
            holders.iter().any(|other| !keys.contains(&other.key) && other.files.contains(file))
        };
        freed += holder.files.iter().filter(|file| !is_kept(file)).map(|(_, size)| size).sum::<u64>();
    }
    Some(keys)
}
