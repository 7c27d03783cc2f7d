//! Copies a launch's buffers before it and after it, and writes them with its source.
//!
//! The copies are commands in the program's own queue, each waiting for the one before, so they see what the kernel sees
//! in any kind of queue.

use crate::arguments::{Kept, Memory, Value, is_shared, places};
use crate::chain::Chain;
use crate::cl::{self, Ended, Enqueue, OwnEvent, Waits};
use crate::definition::Kernel;
use crate::disk::{self, Heat};
use crate::pending::{self, Due};
use crate::timing::Sample;
use crate::{account, journal, shared};
use opencl_sys::*;
use protocol::journal::{self as told, Line, Recorded, RecordedUnit};
use protocol::refusal::NotRecorded;
use scan::unit::Unit;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A kernel gets more than one launch only within this share of the disk limit. The rest is for kernels yet to come.
const SHARE_FOR_MORE: f64 = 0.5;
/// How much data several launches may have on its way. The host holds two copies of it.
const MOST_IN_FLIGHT: u64 = 512 << 20;

static IN_FLIGHT: AtomicU64 = AtomicU64::new(0);

/// Why a launch was not recorded.
pub enum Failure {
    Final(NotRecorded),
    /// The same launch may fare better when it comes again.
    ThisTime(NotRecorded),
}

pub struct Snapshot {
    chain: Chain,
    data: Data,
    failure: Option<Failure>,
}

struct Data {
    key: u64,
    kernel: Kernel,
    places: Vec<(usize, Kept)>,
    bytes: u64,
}

impl Failure {
    pub fn report(self, key: u64) {
        let (Self::Final(why) | Self::ThisTime(why)) = &self;
        journal::write(Line::NotRecorded(key, why.clone()));
        if let Self::ThisTime(_) = self {
            shared::get().ask_for_retry(key);
        }
    }
}

impl Snapshot {
    pub fn begin(
        queue: cl::Queue,
        key: u64,
        kernel: Kernel,
        is_first: bool,
        given: Waits,
    ) -> Result<Self, Failure> {
        let places = places(&kernel.values);
        let bytes = own_memories(&places).map(|memory| memory.bytes as u64).sum();
        let heat = &kernel.definition.heat;
        let is_only = !disk::is_held(heat) && (is_first || heat.is_timed());
        let has_room = if is_only {
            disk::may_have_room(heat, bytes)
        } else {
            shared::get().has_room(bytes, SHARE_FOR_MORE)
        };
        if !has_room {
            return Err(Failure::Final(over_limit(heat)));
        }
        make_way(queue, bytes)?;
        IN_FLIGHT.fetch_add(bytes, Relaxed);
        let data = Data { key, kernel, places, bytes };
        let mut this = Self { chain: Chain::new(queue), data, failure: None };
        this.copy_all(given);
        Ok(this)
    }

    pub fn launch(&mut self, given: Waits, enqueue: impl Enqueue) -> Result<OwnEvent, i32> {
        self.chain.push(given, enqueue)?;
        self.chain.last().cloned().ok_or(CL_INVALID_VALUE)
    }

    /// Gives the event of the last command. `launch` is the driver's error if it refused the launch.
    pub fn finish(mut self, launch: Result<Sample, i32>, given: Waits) -> Option<OwnEvent> {
        match &launch {
            Ok(_) => self.copy_all(given),
            Err(code) => self.failure = Some(Failure::ThisTime(NotRecorded::LaunchRefused(*code))),
        }
        let Some(last) = self.chain.last().cloned() else {
            self.failure?.report(self.data.key);
            return None;
        };
        // The program takes it that nothing is under way, and may free the memory that we read.
        if launch.is_err() && !pending::is_any_gate_open() {
            self.chain.queue.flush();
            pending::wait_until(|| last.ended().is_some());
        }
        let launch = launch.ok();
        let cause = launch.as_ref().map(|launch| launch.event.clone());
        pending::add(
            Due { event: last.clone(), cause },
            !pending::are_callbacks_costly(),
            Box::new(|ended| account::own(|| self.complete(launch, ended))),
        );
        Some(last)
    }

    fn copy_all(&mut self, given: Waits) {
        if self.failure.is_none() {
            let copied =
                own_memories(&self.data.places).try_for_each(|own| self.chain.read_argument(own, given));
            self.failure = copied.err().map(Failure::ThisTime);
        }
    }

    fn complete(self, launch: Option<Sample>, ended: Ended) {
        if let Some(launch) = launch.filter(|_| ended.result().is_ok()) {
            if let Some([copies_ns, delay_ns]) = self.chain.times_around(&launch.event) {
                account::recorded(copies_ns, delay_ns);
            }
            launch.add();
        }
        let written = match (self.chain.finish(ended), self.failure) {
            (_, Some(failure)) => Err(failure),
            (Ok(copies), None) => self.data.write(&copies).map_err(Failure::Final),
            (Err(code), None) => Err(Failure::ThisTime(NotRecorded::LaunchFailed(code))),
        };
        match written {
            Ok(recorded) => journal::write(Line::Recorded(recorded)),
            Err(failure) => failure.report(self.data.key),
        }
    }
}

fn own_memories(places: &[(usize, Kept)]) -> impl Iterator<Item = Memory> {
    places.iter().filter_map(|(_, place)| if let Kept::Own(memory) = place { Some(*memory) } else { None })
}

/// A program that launches faster than its data is written waits here, unless the device may be waiting for it.
fn make_way(queue: cl::Queue, bytes: u64) -> Result<(), Failure> {
    let fits = || IN_FLIGHT.load(Relaxed) <= MOST_IN_FLIGHT.saturating_sub(bytes);
    if !fits() && !pending::is_any_gate_open() {
        queue.flush();
        pending::wait_until(|| {
            pending::settle();
            fits()
        });
    }
    if fits() { Ok(()) } else { Err(Failure::ThisTime(NotRecorded::Crowded)) }
}

impl Data {
    fn write(&self, copies: &[Vec<u8>]) -> Result<Recorded, NotRecorded> {
        let (before, after) = copies.split_at(copies.len() / 2);
        let values = &self.kernel.values;
        let is_image = |at: usize| matches!(values[at], Value::Memory(Memory { image: Some(_), .. }));
        let mut changed =
            self.places.iter().zip(before.iter().zip(after)).filter(|(_, (old, new))| old != new);
        if changed.any(|((at, _), _)| is_image(*at) && is_shared(values, *at)) {
            return Err(NotRecorded::SharedImage);
        }
        let recipe = self.kernel.definition.recipe.clone().map_err(NotRecorded::Refused)?;
        let units = recipe.0.iter().map(store_unit).collect::<Result<_, _>>()?;
        let names = Vec::from_iter(copies.iter().map(|copy| shared::name_of(copy)));
        let files = BTreeMap::from_iter(names.iter().zip(copies));
        self.make_room(
            files
                .iter()
                .filter(|(name, _)| !shared::get().has(name))
                .map(|(_, copy)| copy.len() as u64)
                .sum(),
        )?;
        files.iter().try_for_each(|(name, copy)| shared::get().store_as(name, copy))?;
        let sizes = files.iter().map(|(&name, copy)| (name.clone(), copy.len() as u64));
        disk::hold(self.key, &self.kernel.definition.heat, sizes.collect());
        let (before, after) = names.split_at(before.len());
        let mut data = Vec::new();
        for (index, (at, place)) in self.places.iter().enumerate() {
            let kept = match *place {
                Kept::Own(_) => {
                    told::Kept::Own { before: before[index].clone(), after: after[index].clone() }
                }
                Kept::Within(argument, offset) => told::Kept::Within { argument, offset: offset as u64 },
            };
            data.push((*at, kept));
        }
        Ok(Recorded { key: self.key, units, data })
    }

    /// Launches that were under way together each found room when they began, and only now is this one's time known.
    fn make_room(&self, bytes: u64) -> Result<(), NotRecorded> {
        let heat = &self.kernel.definition.heat;
        let has_room = match disk::is_held(heat) {
            true => shared::get().has_room(bytes, SHARE_FOR_MORE),
            false => disk::make_room(heat, bytes).is_some(),
        };
        if has_room { Ok(()) } else { Err(over_limit(heat)) }
    }
}

fn over_limit(heat: &Arc<Heat>) -> NotRecorded {
    if !disk::is_held(heat) {
        heat.retry_later();
    }
    NotRecorded::OverLimit
}

fn store_unit(unit: &Unit) -> Result<RecordedUnit, NotRecorded> {
    // JSON holds only paths that are text.
    let as_text = |path: &PathBuf| PathBuf::from(&*path.to_string_lossy());
    let headers =
        unit.includes.headers.iter().map(|(path, text)| Ok((as_text(path), shared::get().store(text)?)));
    Ok(RecordedUnit {
        source: shared::get().store(&unit.text)?,
        options: unit.options.clone(),
        folders: unit.includes.folders.iter().map(as_text).collect(),
        headers: headers.collect::<Result<_, _>>()?,
    })
}

impl Drop for Data {
    fn drop(&mut self) {
        IN_FLIGHT.fetch_sub(self.bytes, Relaxed);
    }
}
