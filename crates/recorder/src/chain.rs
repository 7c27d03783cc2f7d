//! Commands in the program's queue that each wait for the one before, and the data that they read.

use crate::api::*;
use crate::arguments;
use crate::cl::{Ended, Enqueue, Memory, OwnEvent, Query, Queue, Waits};
use crate::owned::OwnMemory;
use opencl_sys::*;
use protocol::refusal::NotRecorded;
use std::mem::ManuallyDrop;

const ORIGIN: &[usize; 3] = &[0; 3];

#[derive(Clone, Copy)]
pub enum Extent {
    Bytes(usize),
    Texels([usize; 3]),
}

pub struct Chain {
    pub queue: Queue,
    /// All are held to the end: PoCL aborts when an error passes through an event that only it holds.
    events: Vec<OwnEvent>,
    /// The driver writes to these until its commands have ended, so they are freed only once that is certain.
    copies: ManuallyDrop<Vec<Vec<u8>>>,
}

/// Makes the next command of a chain.
macro_rules! enqueue {
    ($chain:ident.$function:ident($($argument:expr),*), $given:ident) => {{
        let queue = $chain.queue;
        $chain.push($given, |count, list, event| queue.api.$function(queue.handle, $($argument,)* count, list, event))
    }};
}

impl Chain {
    pub fn new(queue: Queue) -> Self {
        Self { queue, events: Vec::new(), copies: ManuallyDrop::default() }
    }

    pub fn last(&self) -> Option<&OwnEvent> {
        self.events.last()
    }

    /// Each command waits for what is `given` too, since Intel's driver passes an error on only one step.
    pub fn push(&mut self, given: Waits, enqueue: impl Enqueue) -> Result<(), i32> {
        let list: Vec<Handle> =
            given.list.into_iter().flatten().copied().chain(self.last().map(|last| last.0.handle)).collect();
        let waits = if self.events.is_empty() {
            given
        } else {
            Waits { count: list.len() as u32, list: Some(&list) }
        };
        let event = self.queue.command(waits, enqueue)?;
        self.events.push(event);
        Ok(())
    }

    /// The object through which all of an argument's memory is reached, and where that starts in it.
    pub fn whole(&self, memory: arguments::Memory) -> (Memory, usize) {
        // SAFETY: it is an argument of the launch that the program is making, which OpenCL asks it to keep alive.
        let own = unsafe { Memory::new(self.queue.api, memory.handle) };
        // The rest of a parent may be in use elsewhere, so that is used only for sub-buffers that overlap.
        let is_whole = memory.image.is_some() || own.info(CL_MEM_SIZE).value() == Some(memory.bytes);
        own.parent().filter(|_| !is_whole).map_or((own, 0), |parent| (parent, memory.start))
    }

    /// Reads a buffer or an image, without waiting.
    pub fn read_argument(&mut self, memory: arguments::Memory, given: Waits) -> Result<(), NotRecorded> {
        let arguments::Memory { bytes, image, .. } = memory;
        let (from, start) = self.whole(memory);
        let mut to = Vec::new();
        to.try_reserve_exact(bytes).map_err(|_| NotRecorded::NoHostMemory)?;
        to.resize(bytes, 0);
        let flags: u64 = from.info(CL_MEM_FLAGS).value().unwrap_or(0);
        let enqueued = if image.is_none() && flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS) == 0 {
            self.read(from, start, to, given)
        } else {
            let between = self.as_new_buffer(memory, given)?;
            self.read(between.0, 0, to, given)
        };
        enqueued.map_err(NotRecorded::CopyRefused)
    }

    /// Copies a buffer or an image to a buffer of ours.
    pub fn as_new_buffer(
        &mut self,
        memory: arguments::Memory,
        given: Waits,
    ) -> Result<OwnMemory, NotRecorded> {
        let (from, start) = self.whole(memory);
        let new = self.queue.new_buffer(memory.bytes).ok_or(NotRecorded::NoDeviceMemory)?;
        let copied = match memory.image {
            Some(image) => self.copy_image(from, image.size, new.0, given),
            None => self.copy(from, new.0, [start, 0], Extent::Bytes(memory.bytes), given),
        };
        copied.map(|()| new).map_err(NotRecorded::CopyRefused)
    }

    pub fn read(&mut self, from: Memory, start: usize, to: Vec<u8>, given: Waits) -> Result<(), i32> {
        let bytes = to.len();
        let place = self.copies.push_mut(to).as_mut_ptr();
        // SAFETY: the objects live, and the vector's memory is kept for as long as the driver writes to it.
        unsafe { enqueue!(self.clEnqueueReadBuffer(from.handle, 0, start, bytes, place), given) }
    }

    fn copy_image(&mut self, from: Memory, size: [usize; 3], to: Memory, given: Waits) -> Result<(), i32> {
        let (origin, region) = (ORIGIN.as_ptr(), size.as_ptr());
        // SAFETY: the objects live, and the driver checks the region.
        unsafe { enqueue!(self.clEnqueueCopyImageToBuffer(from.handle, to.handle, origin, region, 0), given) }
    }

    /// Copies between two buffers, from and to their `starts`, or between two images.
    pub fn copy(
        &mut self,
        from: Memory,
        to: Memory,
        starts: [usize; 2],
        extent: Extent,
        given: Waits,
    ) -> Result<(), i32> {
        let origin = ORIGIN.as_ptr();
        // SAFETY: the objects live, and the driver checks the range.
        unsafe {
            match extent {
                Extent::Bytes(bytes) => {
                    enqueue!(
                        self.clEnqueueCopyBuffer(from.handle, to.handle, starts[0], starts[1], bytes),
                        given
                    )
                }
                Extent::Texels(size) => {
                    enqueue!(
                        self.clEnqueueCopyImage(from.handle, to.handle, origin, origin, size.as_ptr()),
                        given
                    )
                }
            }
        }
    }

    /// Gives how long the commands other than `launch` took, and how long `launch` waited for the one before. All have to
    /// have ended.
    pub fn times_around(&self, launch: &OwnEvent) -> Option<[u64; 2]> {
        let mut others_ns = 0;
        let mut delay_ns = 0;
        let mut last_end = None;
        for event in &self.events {
            let [start, end] = event.span()?;
            if event.0.handle == launch.0.handle {
                delay_ns = start.saturating_sub(last_end.unwrap_or(start));
            } else {
                others_ns += end.saturating_sub(start);
            }
            last_end = Some(end);
        }
        Some([others_ns, delay_ns])
    }

    /// What was read, in order, given the end of the last command.
    pub fn finish(self, ended: Ended) -> Result<Vec<Vec<u8>>, i32> {
        assert!(self.last().is_some_and(|last| ended.is_of(last)));
        // After an error, an earlier command may still be running.
        let [earlier @ .., _] = &self.events[..] else { return Err(CL_INVALID_VALUE) };
        let is_idle = ended.result().is_ok() || earlier.iter().all(|event| event.ended().is_some());
        let copies = if is_idle { ManuallyDrop::into_inner(self.copies) } else { Vec::new() };
        ended.result().map(|()| copies)
    }
}
