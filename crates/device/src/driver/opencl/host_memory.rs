//! Memory that the host can reach, and transfers between it and a device's buffers.

use super::{DriverError, Memory, OpenDevice, host_size, refused, unknown};
use crate::driver::protocol::{Argument, HostAccess, HostWords, MemoryId, Placement, Ramp};
use base::units::Bytes;
use opencl3::command_queue::{
    enqueue_map_buffer, enqueue_read_buffer, enqueue_svm_map, enqueue_svm_unmap, enqueue_unmap_mem_object,
    enqueue_write_buffer,
};
use opencl3::event::Event;
use opencl3::memory::{self, Buffer, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem};
use rayon::prelude::*;
use std::ffi::c_void;
use std::{ptr, slice};

const PAGE_BYTES: usize = 4096;
/// One thread writes this many words. Data that lies dirty in many cores' caches would be slow to transfer.
const WRITER_WORDS: usize = 1 << 24;
/// One thread checks this many words.
const READER_WORDS: usize = 1 << 20;
/// A table that the host fills passes through pinned memory of this size.
const PINNED_PIECE: Bytes = Bytes::mib(8);

pub(super) struct HostMemory {
    placement: Placement,
    bytes: usize,
    /// It is declared before the pages that it may use, so that it is dropped first.
    buffer: Option<Buffer<u8>>,
    /// Where the words start. It is null for a buffer that has to be mapped to tell.
    start: *mut u32,
    _pages: Vec<u32>,
}

impl HostMemory {
    pub(super) fn buffer(&self) -> Option<cl_mem> {
        self.buffer.as_ref().map(Buffer::get)
    }
}

impl Ramp {
    /// The words from this index on.
    fn words_from(self, index: usize) -> impl Iterator<Item = u32> {
        let first = self.first.wrapping_add(self.step.wrapping_mul(index as u32));
        (0..u32::MAX).map(move |further| first.wrapping_add(self.step.wrapping_mul(further)))
    }
}

impl OpenDevice {
    pub fn host_memory(&mut self, size: Bytes, placement: Placement) -> Result<MemoryId, DriverError> {
        let bytes = host_size(size.0)?;
        let is_ours = matches!(placement, Placement::Pageable | Placement::UseHostPtr);
        let mut pages = if is_ours { vec![0u32; (bytes + PAGE_BYTES).div_ceil(4)] } else { Vec::new() };
        let first_page = pages.as_mut_ptr().wrapping_add(pages.as_ptr().align_offset(PAGE_BYTES));
        let create = |flag, host: *mut u32| {
            // SAFETY: `host` is null, or points to `bytes` that are kept for as long as the buffer is.
            let buffer = unsafe {
                Buffer::create(&self.context, memory::CL_MEM_READ_WRITE | flag, bytes, host.cast())
            };
            buffer.map_err(refused("clCreateBuffer"))
        };
        let (buffer, start) = match placement {
            Placement::Pageable => (None, first_page),
            Placement::UseHostPtr => {
                (Some(create(memory::CL_MEM_USE_HOST_PTR, first_page)?), ptr::null_mut())
            }
            Placement::AllocHostPtr => {
                (Some(create(memory::CL_MEM_ALLOC_HOST_PTR, ptr::null_mut())?), ptr::null_mut())
            }
            Placement::Pinned => {
                let buffer = create(memory::CL_MEM_ALLOC_HOST_PTR, ptr::null_mut())?;
                let start = self.map(buffer.get(), memory::CL_MAP_READ | memory::CL_MAP_WRITE, bytes)?;
                (Some(buffer), start)
            }
            Placement::Svm => {
                // SAFETY: the context is live, and an alignment of 0 asks for the driver's own.
                let start =
                    unsafe { memory::svm_alloc(self.context.get(), memory::CL_MEM_READ_WRITE, bytes, 0) };
                (None, start.map_err(refused("clSVMAlloc"))?.cast())
            }
        };
        Ok(self.keep(Memory::Host(HostMemory { placement, bytes, buffer, start, _pages: pages })))
    }

    /// `None` for any argument but shared virtual memory.
    pub(super) fn svm_pointer(&self, argument: &Argument) -> Option<*const c_void> {
        let Argument::Memory(id) = argument else { return None };
        let Memory::Host(memory) = self.memories.get(id.0)? else { return None };
        (memory.placement == Placement::Svm).then_some(memory.start.cast_const().cast())
    }

    pub(super) fn free(&self, memory: HostMemory) -> Result<(), DriverError> {
        match (memory.placement, memory.buffer()) {
            (Placement::Pinned, Some(buffer)) => self.unmap(buffer, memory.start),
            (Placement::Svm, _) => {
                // SAFETY: every request waits for its commands, so none still uses this memory.
                unsafe { memory::svm_free(self.context.get(), memory.start.cast()) }
                    .map_err(refused("clSVMFree"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn write_ramp(&self, to: HostWords, ramp: Ramp) -> Result<(), DriverError> {
        self.with_words(to, HostAccess::Write, |words| {
            words.par_chunks_mut(WRITER_WORDS).enumerate().for_each(|(piece, words)| {
                for (word, value) in words.iter_mut().zip(ramp.words_from(piece * WRITER_WORDS)) {
                    *word = value;
                }
            });
            Ok(())
        })
    }

    /// Counts the words that are those of the ramp.
    pub(super) fn count_ramp(&self, of: HostWords, ramp: Ramp) -> Result<u32, DriverError> {
        let count = |(piece, words): (usize, &[u32])| -> u32 {
            let pairs = words.iter().zip(ramp.words_from(piece * READER_WORDS));
            pairs.map(|(&word, value)| u32::from(word == value)).sum()
        };
        self.with_words(of, HostAccess::Read, |words| {
            Ok(words.par_chunks(READER_WORDS).enumerate().map(count).sum())
        })
    }

    pub(super) fn copy_to_device(&self, from: HostWords, to: MemoryId) -> Result<(), DriverError> {
        self.with_words(from, HostAccess::Read, |source| match self.mappable(from, to)? {
            Some(mappable) => self.with_words(mappable, HostAccess::Write, |mapping| {
                mapping.copy_from_slice(source);
                Ok(())
            }),
            None => self.write_from(source, to, 0),
        })?;
        // A blocking write may return as soon as the driver holds a copy of the data.
        self.queue.finish().map_err(refused("clFinish"))
    }

    pub(super) fn copy_to_host(&self, from: MemoryId, to: HostWords) -> Result<(), DriverError> {
        self.with_words(to, HostAccess::Write, |destination| match self.mappable(to, from)? {
            Some(mappable) => self.with_words(mappable, HostAccess::Read, |mapping| {
                destination.copy_from_slice(mapping);
                Ok(())
            }),
            None => self.read_into(destination, from, 0),
        })
    }

    pub(super) fn copy_via_pinned(
        &mut self,
        from: MemoryId,
        to: MemoryId,
        bytes: Bytes,
    ) -> Result<(), DriverError> {
        let memory = self.host_memory(PINNED_PIECE, Placement::Pinned)?;
        for start in (0..bytes.0).step_by(PINNED_PIECE.0 as usize) {
            let piece = HostWords { memory, first: 0, count: PINNED_PIECE.0.min(bytes.0 - start) / 4 };
            self.with_words(piece, HostAccess::Write, |words| {
                self.read_into(words, from, start)?;
                self.write_from(words, to, start)
            })?;
        }
        self.release(memory)
    }

    /// Gives the host the words for as long as `work` takes, mapping them if they need it.
    pub(super) fn with_words<T>(
        &self,
        words: HostWords,
        access: HostAccess,
        work: impl FnOnce(&mut [u32]) -> Result<T, DriverError>,
    ) -> Result<T, DriverError> {
        let Some(Memory::Host(memory)) = self.memories.get(words.memory.0) else {
            return Err(unknown("host memory"));
        };
        let first = host_size(words.first)?;
        let count = host_size(words.count)?;
        let end_bytes = (first + count) * 4;
        if end_bytes > memory.bytes {
            return Err(unknown("part of host memory"));
        }
        let flags = match access {
            HostAccess::Read => memory::CL_MAP_READ,
            HostAccess::Write if self.has_opencl_1_2 => memory::CL_MAP_WRITE_INVALIDATE_REGION,
            HostAccess::Write => memory::CL_MAP_WRITE,
        };
        // SAFETY: the range was checked above, the host may use it until the call ends, and no other slice of it exists.
        let work_at = |start: *mut u32| work(unsafe { slice::from_raw_parts_mut(start.add(first), count) });
        match (memory.placement, memory.buffer()) {
            (Placement::AllocHostPtr | Placement::UseHostPtr, Some(buffer)) => {
                let start = self.map(buffer, flags, end_bytes)?;
                let result = work_at(start);
                self.unmap(buffer, start).and(result)
            }
            (Placement::Svm, _) => {
                let queue = self.queue.get();
                let start = memory.start.cast();
                // SAFETY: the range lies within one allocation of shared virtual memory.
                let mapped =
                    unsafe { enqueue_svm_map(queue, CL_BLOCKING, flags, start, end_bytes, 0, ptr::null()) };
                mapped.map(Event::new).map_err(refused("clEnqueueSVMMap"))?;
                let result = work_at(memory.start);
                // SAFETY: it has just been mapped.
                let unmapped = unsafe { enqueue_svm_unmap(queue, start, 0, ptr::null()) };
                unmapped.map(Event::new).map_err(refused("clEnqueueSVMUnmap"))?;
                self.queue.finish().map_err(refused("clFinish")).and(result)
            }
            _ => work_at(memory.start),
        }
    }

    /// The words that a transfer with `host` maps, if the kernels' memory is of a kind that is mapped.
    fn mappable(&self, host: HostWords, of_kernels: MemoryId) -> Result<Option<HostWords>, DriverError> {
        if host.memory == of_kernels {
            return Err(DriverError::Worker("a transfer has the same memory at both ends".into()));
        }
        let is_mapped = matches!(self.memories.get(of_kernels.0), Some(Memory::Host(_)));
        Ok(is_mapped.then_some(HostWords { memory: of_kernels, first: 0, count: host.count }))
    }

    fn map(&self, buffer: cl_mem, flags: u64, bytes: usize) -> Result<*mut u32, DriverError> {
        let mut start = ptr::null_mut();
        // SAFETY: the buffer is live, and the driver checks the range.
        let event = unsafe {
            enqueue_map_buffer(
                self.queue.get(),
                buffer,
                CL_BLOCKING,
                flags,
                0,
                bytes,
                &mut start,
                0,
                ptr::null(),
            )
        };
        event.map(Event::new).map_err(refused("clEnqueueMapBuffer"))?;
        Ok(start.cast())
    }

    fn unmap(&self, buffer: cl_mem, start: *mut u32) -> Result<(), DriverError> {
        // SAFETY: `start` is what mapping this buffer gave.
        let event =
            unsafe { enqueue_unmap_mem_object(self.queue.get(), buffer, start.cast(), 0, ptr::null()) };
        event.map(Event::new).map_err(refused("clEnqueueUnmapMemObject"))?;
        self.queue.finish().map_err(refused("clFinish"))
    }

    fn write_from(&self, words: &[u32], buffer: MemoryId, offset_bytes: u64) -> Result<(), DriverError> {
        let buffer = self.memory(buffer)?;
        let offset = host_size(offset_bytes)?;
        let from = words.as_ptr().cast();
        // SAFETY: the write blocks, so `words` outlives it.
        let event = unsafe {
            enqueue_write_buffer(
                self.queue.get(),
                buffer,
                CL_BLOCKING,
                offset,
                size_of_val(words),
                from,
                0,
                ptr::null(),
            )
        };
        event.map(Event::new).map(drop).map_err(refused("clEnqueueWriteBuffer"))
    }

    fn read_into(&self, words: &mut [u32], buffer: MemoryId, offset_bytes: u64) -> Result<(), DriverError> {
        let buffer = self.memory(buffer)?;
        let offset = host_size(offset_bytes)?;
        let to = words.as_mut_ptr().cast();
        // SAFETY: the read blocks, so `words` outlives it.
        let event = unsafe {
            enqueue_read_buffer(
                self.queue.get(),
                buffer,
                CL_BLOCKING,
                offset,
                size_of_val(words),
                to,
                0,
                ptr::null(),
            )
        };
        event.map(Event::new).map(drop).map_err(refused("clEnqueueReadBuffer"))
    }
}
