//! What a kernel's arguments are, and which of them share memory.

use crate::api::*;
use crate::cl::{self, Query};
use crate::hashing::hash;
use opencl_sys::*;
use protocol::journal;
use protocol::refusal::Refusal;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bytes,
    Local,
    Memory,
    /// A sampler, or plain bytes of a type whose name may stand for `sampler_t`.
    MaybeSampler,
}

#[derive(Clone)]
pub enum Value {
    Unknown(Refusal),
    Bytes(Vec<u8>),
    Local(usize),
    Null,
    Memory(Memory),
    /// The numbers are whether it is normalized, its addressing mode and its filter.
    Sampler(Handle, [u32; 3]),
}

/// A buffer, a sub-buffer or an image.
#[derive(Clone, Copy)]
pub struct Memory {
    pub handle: Handle,
    /// Tells it from an earlier object that had its handle.
    pub serial: u64,
    /// The address of the program's own memory that it uses, if it does.
    pub host: Option<usize>,
    /// The object whose memory it uses, which may be itself, and where in that it starts.
    pub root: Handle,
    pub start: usize,
    pub bytes: usize,
    pub image: Option<Image>,
}

#[derive(Clone, Copy)]
pub struct Image {
    /// The channel order and the channel type.
    pub format: [u32; 2],
    /// An array's length is its last size.
    pub size: [usize; 3],
}

impl Memory {
    pub fn describe(memory: cl::Memory) -> Option<Self> {
        static DESCRIBED: AtomicU64 = AtomicU64::new(0);
        let mut root = memory;
        let mut start = 0;
        while let Some(parent) = root.parent() {
            start += root.info(CL_MEM_OFFSET).value::<usize>()?;
            root = parent;
        }
        let serial = DESCRIBED.fetch_add(1, Relaxed);
        let host = root.info(CL_MEM_HOST_PTR).value().filter(|&address: &usize| address != 0);
        let host = host.map(|address| address + start);
        let own = |bytes, image| Self {
            handle: memory.handle,
            serial,
            host,
            root: root.handle,
            start,
            bytes,
            image,
        };
        let object_type: u32 = memory.info(CL_MEM_TYPE).value()?;
        if object_type == CL_MEM_OBJECT_BUFFER {
            return Some(own(memory.info(CL_MEM_SIZE).value()?, None));
        }
        let is_layered = |name| memory.image_info(name).value::<u32>() > Some(1);
        if is_layered(CL_IMAGE_NUM_MIP_LEVELS) || is_layered(CL_IMAGE_NUM_SAMPLES) {
            return None;
        }
        let side = |name| memory.image_info(name).value::<usize>().map(|side| side.max(1));
        let size = [
            side(CL_IMAGE_WIDTH)?,
            side(if object_type == CL_MEM_OBJECT_IMAGE1D_ARRAY {
                CL_IMAGE_ARRAY_SIZE
            } else {
                CL_IMAGE_HEIGHT
            })?,
            side(if object_type == CL_MEM_OBJECT_IMAGE2D_ARRAY {
                CL_IMAGE_ARRAY_SIZE
            } else {
                CL_IMAGE_DEPTH
            })?,
        ];
        let image = Image { format: memory.image_info(CL_IMAGE_FORMAT).value()?, size };
        Some(own(size.iter().product::<usize>() * side(CL_IMAGE_ELEMENT_SIZE)?, Some(image)))
    }

    fn end(&self) -> usize {
        self.start + self.bytes
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.root == other.root && self.start < other.end() && other.start < self.end()
    }
}

impl Value {
    pub fn sampler(sampler: cl::Sampler) -> Option<Self> {
        let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
        let [is_normalized, addressing, filter] = names.map(|name| sampler.info(name).value());
        Some(Self::Sampler(sampler.handle, [is_normalized?, addressing?, filter?]))
    }

    pub fn memory(&self) -> Option<&Memory> {
        if let Self::Memory(memory) = self { Some(memory) } else { None }
    }

    /// Buffers of one size have the same hash, whatever they hold.
    #[inline(always)]
    pub fn hash(&self) -> u64 {
        match self {
            Self::Unknown(_) => 0,
            Self::Null => 1,
            Self::Bytes(bytes) => hash(bytes),
            Self::Local(bytes) => hash(bytes),
            Self::Sampler(_, modes) => hash(modes),
            Self::Memory(Memory { image: None, bytes, .. }) => !*bytes as u64,
            Self::Memory(Memory { image: Some(image), .. }) => hash((image.format, image.size)),
        }
    }

    pub fn for_journal(&self) -> journal::Value {
        match *self {
            Self::Unknown(_) => journal::Value::Unknown,
            Self::Null => journal::Value::Null,
            Self::Bytes(ref bytes) => journal::Value::Bytes(bytes.clone()),
            Self::Local(bytes) => journal::Value::Local(bytes as u64),
            Self::Sampler(_, modes) => journal::Value::Sampler(modes),
            Self::Memory(Memory { image: None, bytes, .. }) => journal::Value::Buffer(bytes as u64),
            Self::Memory(Memory { image: Some(Image { format, size }), .. }) => {
                journal::Value::Image { format, size: size.map(|side| side as u64) }
            }
        }
    }
}

/// Whether another argument reaches some of this one's memory.
pub fn is_shared(values: &[Value], at: usize) -> bool {
    let mut others = values[..at].iter().chain(&values[at + 1..]).filter_map(Value::memory);
    values[at].memory().is_some_and(|own| others.any(|other| own.overlaps(other)))
}

pub enum Kept {
    /// It lies in a copy of this memory, which covers all the buffers that overlap it.
    Own(Memory),
    /// It lies in the copy of the argument at this position, from this offset on.
    Within(usize, usize),
}

/// A place for each argument that is a buffer or an image, with the argument's position.
pub fn places(values: &[Value]) -> Vec<(usize, Kept)> {
    let mut memories: Vec<_> =
        values.iter().enumerate().filter_map(|(at, value)| Some((at, *value.memory()?))).collect();
    memories.sort_by_key(|(_, memory)| (memory.image.is_some(), memory.root, memory.start));
    let mut owners = Vec::<(usize, Memory)>::new();
    let mut others = Vec::new();
    for (at, memory) in memories {
        match owners.last_mut() {
            Some((owner, whole)) if memory.image.is_none() && whole.overlaps(&memory) => {
                whole.bytes = whole.end().max(memory.end()) - whole.start;
                others.push((at, Kept::Within(*owner, memory.start - whole.start)));
            }
            _ => owners.push((at, memory)),
        }
    }
    owners.into_iter().map(|(at, memory)| (at, Kept::Own(memory))).chain(others).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{buffer, number};

    fn shown(values: &[Value]) -> Vec<String> {
        let show = |(at, place)| match place {
            Kept::Own(Memory { start, bytes, .. }) => format!("{at} has {start}+{bytes}"),
            Kept::Within(owner, offset) => format!("{at} in {owner}+{offset}"),
        };
        places(values).into_iter().map(show).collect()
    }

    #[test]
    fn a_chain_of_overlapping_buffers_is_one_copy() {
        let values = [buffer(1, 96, 64), number(7), buffer(1, 16, 64), buffer(1, 64, 64), buffer(1, 32, 8)];
        assert_eq!(shown(&values), ["2 has 16+144", "4 in 2+16", "3 in 2+48", "0 in 2+80"]);
    }

    #[test]
    fn buffers_that_only_touch_are_apart() {
        let values = [buffer(1, 0, 64), buffer(1, 64, 64), buffer(2, 0, 64), Value::Null];
        assert_eq!(shown(&values), ["0 has 0+64", "1 has 64+64", "2 has 0+64"]);
        assert!((0..values.len()).all(|at| !is_shared(&values, at)));
        assert!(is_shared(&[buffer(1, 0, 65), buffer(1, 64, 64)], 1));
    }
}
