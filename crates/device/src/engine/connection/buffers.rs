//! The buffers that a connection's worker holds, within a limit.

use super::{Connection, hashed};
use crate::driver::{Access, DriverError, Extent, ImageLayout, MemoryId, Texel};
use base::units::Bytes;
use std::collections::HashMap;
use std::hash::Hash;

#[derive(Default)]
pub struct Buffers {
    /// The one that was used longest ago is first.
    held: Vec<Buffer>,
    scratch: Option<(MemoryId, Bytes)>,
    /// The spin kernel needs a buffer for a store that never runs.
    pub spin_out: Option<MemoryId>,
}

struct Buffer {
    key: u64,
    id: MemoryId,
    bytes: Bytes,
    images: HashMap<(Texel, Extent), MemoryId>,
}

impl Connection {
    /// The buffer with this key. `create` is called only if the worker does not hold it.
    pub fn buffer(
        &mut self,
        key: impl Hash,
        bytes: Bytes,
        create: impl FnOnce(&mut Self) -> Result<MemoryId, DriverError>,
    ) -> Result<MemoryId, DriverError> {
        let key = hashed(key);
        let buffer = match self.buffers.held.iter().position(|buffer| buffer.key == key) {
            Some(position) => self.buffers.held.remove(position),
            None => Buffer { key, id: create(self)?, bytes, images: HashMap::new() },
        };
        Ok(self.buffers.held.push_mut(buffer).id)
    }

    /// An image of the buffer that was asked for last.
    pub fn image(&mut self, texel: Texel, extent: Extent) -> Result<MemoryId, DriverError> {
        let last = self.buffers.held.len() - 1;
        let Buffer { id, ref images, .. } = self.buffers.held[last];
        if let Some(&image) = images.get(&(texel, extent)) {
            return Ok(image);
        }
        let image = self.ask(|worker| worker.image(id, ImageLayout::of_words(texel, extent)))?;
        let buffer = &mut self.buffers.held[last];
        buffer.images.insert((texel, extent), image);
        if let Extent::Square(side) = extent {
            buffer.bytes.0 += side * side * u64::from(texel.channels * texel.channel_bytes);
        }
        Ok(image)
    }

    /// A buffer of at least this size for a kernel's output. It is not counted, and is never moved.
    pub fn scratch(&mut self, bytes: Bytes) -> Result<MemoryId, DriverError> {
        match self.buffers.scratch {
            Some((id, held)) if held >= bytes => return Ok(id),
            Some((id, _)) => self.ask(|worker| worker.release(id))?,
            None => {}
        }
        // Kernels hold a store that never runs to `sums[lane]`, which should be in bounds all the same.
        let bytes = bytes.max(Bytes::kib(4));
        let id = self.ask(|worker| worker.buffer(bytes, Access::ReadWrite))?;
        Ok(self.buffers.scratch.insert((id, bytes)).0)
    }

    /// Releases buffers until `bytes` more fit in `room`.
    pub fn make_room(&mut self, bytes: Bytes, room: Bytes) -> Result<(), DriverError> {
        while !self.buffers.held.is_empty()
            && self.buffers.held.iter().map(|buffer| buffer.bytes.0).sum::<u64>() + bytes.0 > room.0
        {
            self.release(0)?;
        }
        Ok(())
    }

    /// Releases the buffers of up to this size. An error costs no result, and is noted.
    pub fn release_tables(&mut self, largest: Bytes) {
        if let Err(error) = self.release_up_to(largest) {
            self.note("A table could not be released", error.into());
        }
    }

    fn release_up_to(&mut self, largest: Bytes) -> Result<(), DriverError> {
        while let Some(position) = self.buffers.held.iter().position(|buffer| buffer.bytes <= largest) {
            self.release(position)?;
        }
        Ok(())
    }

    fn release(&mut self, position: usize) -> Result<(), DriverError> {
        let Buffer { id, images, .. } = self.buffers.held.remove(position);
        self.ask(|worker| images.into_values().chain([id]).try_for_each(|memory| worker.release(memory)))
    }
}
