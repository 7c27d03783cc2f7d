//! The device's copies of a launch's data. Each is made when first needed, so that after a crash a new worker carries on.

use crate::launch::{Data, Launch};
use base::units::Bytes;
use device::driver::{Access, Argument, DriverError, ImageKind, MemoryId, QueueCommand};
use device::engine::{Connection, ProgramText};
use model::layout::{Layout, Pieces};
use model::path::FillMethod;
use std::borrow::Cow;

/// A read-write buffer has this much on each side, as in `kernels/tune.cl`. It keeps any device's alignment.
pub const GUARD: Bytes = Bytes(4096);
/// Where a larger buffer lies does not change its speed, so a twin shares it.
const LARGEST_TWINNED: Bytes = Bytes::mib(16);
/// A work-item of `to_planes` moves this many pieces.
const PIECES_EACH: usize = 8;
const GROUP_MULTIPLE: u64 = 256;

#[derive(Clone, Copy)]
pub struct Held {
    /// What the kernel is given.
    pub argument: MemoryId,
    /// The buffer of its data, which for most images is a copy.
    pub buffer: MemoryId,
    pub image_size: Option<[u64; 3]>,
    /// The buffer with its guards, if it has any.
    pub whole: Option<MemoryId>,
}

pub struct Buffers<'a> {
    pub connection: &'a mut Connection,
}

impl Buffers<'_> {
    /// A launch of one of the kernels in `kernels/tune.cl`, with at least this many work-items.
    pub fn own_kernel(
        &mut self,
        name: &str,
        arguments: Vec<Argument>,
        work_items: u64,
    ) -> Result<QueueCommand, DriverError> {
        let text = || ProgramText {
            source: include_str!("../../../kernels/tune.cl").into(),
            options: String::new(),
            kernel: name.into(),
        };
        let kernel = self.connection.kernel(("tune.cl", name), text)?.kernel;
        // One work-group size for all, since a CPU's driver compiles again for each.
        let local = Some(vec![
            self.connection.found.device.group_size(kernel.max_group_size.min(GROUP_MULTIPLE) as u32).into(),
        ]);
        Ok(QueueCommand::Launch {
            kernel: kernel.id,
            arguments,
            global: vec![work_items.next_multiple_of(GROUP_MULTIPLE)],
            offset: None,
            local,
        })
    }

    /// A copy that no kernel of the user's touches.
    pub fn untouched(&mut self, data: &Data, layout: Option<&Layout>) -> Result<MemoryId, DriverError> {
        self.connection.buffer((data.id, layout), data.size(), |connection| {
            connection.ask(|worker| worker.buffer_with(&stored(data, layout), Access::ReadWrite))
        })
    }

    /// Launches that fill an input alike share its buffer, so that its place in memory makes no difference between them.
    pub fn hold(&mut self, launch: &Launch, input: usize, data: &Data) -> Result<Held, DriverError> {
        let fill = launch.inputs[input].fill;
        let image = launch.inputs[input].image();
        let size = data.size();
        let layout = launch.inputs[input].layout();
        let key =
            |part: &'static str| (data.id, layout, fill, launch.is_twin && size <= LARGEST_TWINNED, part);
        let guarded = Bytes(size.0 + 2 * GUARD.0);
        let mut whole = None;
        let buffer = match fill {
            FillMethod::Kernel
                if image.is_none() && guarded <= self.connection.found.device.max_allocation_bytes =>
            {
                let outer = *whole.insert(self.connection.buffer(key("whole"), size, |connection| {
                    connection.ask(|worker| {
                        let outer = worker.buffer(guarded, Access::ReadWrite)?;
                        worker.write(outer, GUARD, &stored(data, layout)).map(|()| outer)
                    })
                })?);
                self.connection.buffer(key("inner"), size, |connection| {
                    connection.ask(|worker| worker.sub_buffer(outer, GUARD, size))
                })?
            }
            FillMethod::Copy => {
                let produce = self.own_kernel("produce", Vec::new(), size.0.div_ceil(16))?;
                self.connection.buffer(key("copy"), size, |connection| {
                    connection.ask(|worker| copied(worker, produce, &stored(data, layout)))
                })?
            }
            _ => {
                let access = if fill == FillMethod::Host { Access::ReadOnly } else { Access::ReadWrite };
                self.connection.buffer(key("plain"), size, |connection| {
                    connection.ask(|worker| worker.buffer_with(&stored(data, layout), access))
                })?
            }
        };
        let Some(layout) = image else {
            return Ok(Held { argument: buffer, buffer, image_size: None, whole });
        };
        let argument = self
            .connection
            .buffer(key("image"), size, |connection| connection.ask(|worker| worker.image(buffer, layout)))?;
        Ok(Held {
            argument,
            buffer,
            image_size: (layout.kind != ImageKind::OverBuffer).then_some(layout.size),
            whole,
        })
    }

    /// The launches that make a copy of the data in this order.
    pub fn conversion(&mut self, data: &Data, layout: &Layout) -> Result<Vec<QueueCommand>, DriverError> {
        let buffers =
            [self.untouched(data, None)?, self.untouched(data, Some(layout))?].map(Argument::Memory);
        let launch = |pieces: &Pieces| {
            let sizes = [layout.rows, layout.row_bytes, pieces.offset, pieces.bytes, pieces.count];
            let arguments = [&buffers[..], &sizes.map(|size| Argument::ulong(size as u64))].concat();
            self.own_kernel("to_planes", arguments, (layout.rows * pieces.count.div_ceil(PIECES_EACH)) as u64)
        };
        layout.merged().iter().map(launch).collect()
    }

    pub fn part_of(&mut self, held: Held, size: Bytes, offset: Bytes) -> Result<MemoryId, DriverError> {
        if offset.0 == 0 {
            return Ok(held.argument);
        }
        let (outer, start) =
            held.whole.map_or((held.buffer, offset), |whole| (whole, Bytes(GUARD.0 + offset.0)));
        self.connection.buffer((outer, offset, "part"), size, |connection| {
            connection.ask(|worker| worker.sub_buffer(outer, start, Bytes(size.0 - offset.0)))
        })
    }
}

fn stored<'a>(data: &'a Data, layout: Option<&Layout>) -> Cow<'a, [u8]> {
    layout.map_or(data.bytes[..].into(), |layout| layout.planes_of(&data.bytes).into())
}

/// A read-only buffer, copied from a write-only one that a kernel filled.
fn copied(
    worker: &mut device::driver::Worker,
    mut produce: QueueCommand,
    data: &[u8],
) -> Result<MemoryId, DriverError> {
    let bytes = Bytes(data.len() as u64);
    let buffer = worker.buffer_with(data, Access::ReadOnly)?;
    let staging = worker.buffer(bytes, Access::WriteOnly)?;
    if let QueueCommand::Launch { arguments, .. } = &mut produce {
        *arguments = vec![Argument::Memory(buffer), Argument::Memory(staging), Argument::ulong(bytes.0)];
    }
    worker.run_steps(vec![produce])?;
    worker.release(buffer)?;
    let buffer = worker.buffer(bytes, Access::ReadOnly)?;
    worker.run_steps(vec![QueueCommand::Copy { from: staging, to: buffer, bytes }])?;
    worker.release(staging).map(|()| buffer)
}
