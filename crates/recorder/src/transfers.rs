//! Counts and times the program's transfers.

use crate::api::*;
use crate::cl::{self, Query};
use crate::guard::guarded;
use crate::habits::{Place, Sort};
use crate::{account, pending, shared, state};
use opencl_sys::*;
use protocol::counters::*;
use protocol::transfer::{Direction, Habit, SMALL_BYTES};
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub struct Transfer {
    direction: Direction,
    blocks: bool,
}

pub trait Returned: Copy {
    fn is_success(self) -> bool;
}

impl Returned for i32 {
    fn is_success(self) -> bool {
        self == CL_SUCCESS
    }
}

impl Returned for Handle {
    fn is_success(self) -> bool {
        self != 0
    }
}

impl Transfer {
    pub const ON_DEVICE: Self = Self { direction: Direction::OnDevice, blocks: false };

    pub fn new(direction: Direction, blocks: u32) -> Self {
        Self { direction, blocks: blocks != 0 }
    }

    pub fn mapping(flags: u64, blocks: u32) -> Self {
        Self::new(
            if flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION) == 0 {
                Direction::ToHost
            } else {
                Direction::ToDevice
            },
            blocks,
        )
    }

    /// Makes the program's call. `bytes` is called only if that succeeds.
    pub fn make<T: Returned>(self, call: impl FnOnce() -> T, bytes: impl FnOnce() -> Option<usize>) -> T {
        self.make_sorted(call, || Some(Sort::by_size(bytes()?)))
    }

    fn make_sorted<T: Returned>(self, call: impl FnOnce() -> T, sort: impl FnOnce() -> Option<Sort>) -> T {
        let (result, ns) = account::timed(call);
        if result.is_success() && account::is_kept() {
            guarded(|| {
                self.count(sort()?, ns, account::is_behind_a_launch(self.blocks));
                Some(())
            });
        }
        result
    }

    fn count(self, sort: Sort, ns: u64, is_behind_a_launch: bool) {
        let row = shared::get().transfers(self.direction, sort.habit);
        row[TRANSFERS].fetch_add(1, Relaxed);
        row[BYTES].fetch_add(sort.bytes, Relaxed);
        row[CHANGED_BYTES].fetch_add(sort.changed_bytes, Relaxed);
        if is_behind_a_launch {
            account::add(QUEUE_NS, ns);
        } else {
            row[CALL_NS].fetch_add(ns, Relaxed);
        }
        if is_behind_a_launch || !self.blocks {
            row[QUEUED_BYTES].fetch_add(sort.bytes + SMALL_BYTES, Relaxed);
        }
    }
}

/// A buffer that is made with a copy of `data`, which is called only if that succeeds.
pub fn create_buffer<'a>(call: impl FnOnce() -> Handle, data: impl Fn() -> &'a [u8]) -> Handle {
    let (buffer, ns) = account::timed(call);
    if buffer != 0 && account::is_kept() {
        guarded(|| {
            let direction = Direction::ToDevice;
            // Each such buffer is new, so the place is the host's.
            let place = Place { direction, buffer: 0, offset: data().as_ptr() as usize, bytes: data().len() };
            Transfer { direction, blocks: true }.count(sort_by_data(place, data()), ns, false);
            Some(())
        });
    }
    buffer
}

/// `data` is called only while the program has to keep it.
pub fn write_buffer<'a>(
    buffer: cl::Memory,
    blocks: bool,
    offset: usize,
    bytes: usize,
    call: impl FnOnce() -> i32,
    data: impl Fn() -> &'a [u8],
) -> i32 {
    let direction = Direction::ToDevice;
    let place = Place { direction, buffer: buffer.handle, offset, bytes };
    let transfer = Transfer { direction, blocks };
    if blocks || place.is_small() || !account::is_kept() {
        return transfer.make_sorted(call, || Some(sort_of(place, Some(data()))));
    }
    // Once the call is made, a callback may free the data at any time. Until a user event is set, it may not be ready.
    let sort = guarded(|| {
        let is_in_buffer = offset.checked_add(bytes)? <= buffer.info(CL_MEM_SIZE).value()?;
        Some(sort_of(place, (is_in_buffer && !pending::is_any_gate_open()).then(data)))
    });
    transfer.make_sorted(call, || sort)
}

/// `data` is called only once it has arrived.
pub fn read_buffer<'a>(
    buffer: Handle,
    blocks: bool,
    offset: usize,
    bytes: usize,
    call: impl FnOnce() -> i32,
    data: impl Fn() -> &'a [u8],
) -> i32 {
    let direction = Direction::ToHost;
    let place = Place { direction, buffer, offset, bytes };
    Transfer { direction, blocks }.make_sorted(call, || Some(sort_of(place, blocks.then(data))))
}

/// `data` is given only if it may be read now.
fn sort_of(place: Place, data: Option<&[u8]>) -> Sort {
    let sort = Sort::by_size(place.bytes);
    match data {
        _ if place.is_small() && state::lock().habits.is_next_row(place) => {
            Sort { habit: Habit::Row, ..sort }
        }
        Some(data) => sort_by_data(place, data),
        None => sort,
    }
}

fn sort_by_data(place: Place, data: &[u8]) -> Sort {
    if place.is_small() {
        return Sort::by_size(place.bytes);
    }
    let mut contents = state::lock().habits.take(place);
    let sort = account::interrupting(|| contents.next(data));
    state::lock().habits.keep(place, contents);
    sort
}
