//! The memory that a case needs, and whether a device can give it.

use super::data::{Data, SLOT_WORDS};
use super::shape::LARGEST_CIRCLED;
use super::{Target, atomics, one_element, ramp, tile};
use base::units::Bytes;
use device::driver::{Extent, Placement, Texel};
use model::case::{Case, Load, Operation, Pattern, Sharing};
use model::path::{FillMethod, Storage};
use model::route::{PINNED, SVM};
use std::collections::HashSet;

/// A program-scope table is source text, which compilers take in only so much of.
pub const LARGEST_EMBEDDED: Bytes = Bytes::mib(1);
/// NVIDIA's compiler keeps data of its own with program-scope constants, under the same limit.
const COMPILERS_CONSTANTS: Bytes = Bytes(256);
/// The kernels' own `__local` variables, with their alignment.
const OWN_LOCAL: Bytes = Bytes(256);

/// A buffer. Cases that ask for equal tables share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub fill: FillMethod,
    pub data: Data,
    pub bytes: Bytes,
    pub twin: bool,
}

impl Table {
    /// The memory that it takes for a moment, on top of its own, while it is being filled.
    pub fn passing_bytes(&self) -> Bytes {
        if matches!(self.fill, FillMethod::Copy | FillMethod::Host) { self.bytes } else { Bytes(0) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Tables {
    pub source: Option<Table>,
    pub destination: Option<Table>,
    pub on_host: Option<HostTable>,
}

/// Memory of the host's that no kernel uses. Transfers of one size and direction share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HostTable {
    pub placement: Placement,
    /// A source is written only once. Data that many cores have just written is slow to leave their caches.
    pub is_source: bool,
    pub data: Data,
    pub bytes: Bytes,
    pub twin: bool,
}

impl Tables {
    pub fn of(case: &Case, seed: u32) -> Self {
        // Unaligned loads start one word in, and a circled table is read to its end.
        let spare_word = case.load == Load::VloadUnaligned && case.size <= LARGEST_CIRCLED;
        let bytes = Bytes(case.size.0.next_multiple_of(4) + if spare_word { 4 } else { 0 });
        let table = |fill| Some(Table { fill, data: data(case, seed), bytes, twin: case.twin });
        // A target holds whatever was timed last, so writes and copies share one.
        let target = |fill| Some(Table { fill, data: Data::Random { seed }, bytes, twin: case.twin });
        let (source, destination) = match case.operation {
            Operation::AtomicAdd | Operation::BoundingBox | Operation::Empty => (None, None),
            Operation::ToDevice | Operation::ToHost => match case.path.route() {
                Some(route) if route.is_mapped() => (None, target(case.path.fill)),
                _ => (None, target(FillMethod::StoreTarget)),
            },
            _ if case.pattern.is_2d() || case.pattern.is_one_element() => {
                (table(case.path.fill), target(FillMethod::StoreTarget))
            }
            Operation::Read if case.path.storage == Storage::Program => (None, None),
            Operation::Read => (table(case.path.fill), None),
            Operation::Write => (None, target(FillMethod::StoreTarget)),
            Operation::KernelCopy => (table(FillMethod::Kernel), target(FillMethod::StoreTarget)),
            Operation::DeviceCopy | Operation::HostCopy => {
                (table(FillMethod::Staging), target(FillMethod::CopyTarget))
            }
        };
        let placement = if case.path == PINNED { Placement::Pinned } else { Placement::Pageable };
        // An unaligned transfer starts one word in.
        let on_host = HostTable {
            placement,
            is_source: case.operation == Operation::ToDevice,
            data: data(case, seed),
            bytes: Bytes(bytes.0 + 4),
            twin: case.twin,
        };
        Self { source, destination, on_host: case.operation.is_transfer().then_some(on_host) }
    }

    pub fn iter(self) -> impl Iterator<Item = Table> {
        self.source.into_iter().chain(self.destination)
    }
}

/// What `--max-memory` leaves for tables. The rest is for checksums.
pub fn share_of(max_memory: Bytes) -> Bytes {
    Bytes(max_memory.0 - max_memory.0 / 32)
}

/// The most memory that the tables of these cases take at any moment.
pub fn footprint<'a>(cases: impl IntoIterator<Item = &'a Case>) -> Bytes {
    let mut tables = HashSet::new();
    let mut host_tables = HashSet::new();
    let (mut passing, mut images) = (Bytes(0), Bytes(0));
    for case in cases {
        // An `image2d_t` is a copy of its table.
        if case.pattern.is_2d() && case.path.storage == Storage::Image {
            images = images.max(case.size);
        }
        host_tables.extend(Tables::of(case, 0).on_host);
        for table in Tables::of(case, 0).iter() {
            let on_host = if case.operation == Operation::HostCopy { table.bytes } else { Bytes(0) };
            passing = passing.max(on_host).max(table.passing_bytes());
            tables.insert(table);
        }
    }
    let total = |twin| {
        tables
            .iter()
            .filter(|table| table.twin == twin)
            .map(|table| table.bytes.0)
            .fold(0, u64::saturating_add)
    };
    // A twin can give way while a table is filled, but not to a copy that is timed in every round.
    let copies_via_host = tables.iter().any(|table| table.fill == FillMethod::CopyTarget);
    let extra = if copies_via_host { total(true) + passing.0 } else { total(true).max(passing.0) };
    let on_host = host_tables.iter().map(|table| table.bytes.0);
    Bytes(on_host.chain([total(false), extra, images.0.saturating_mul(2)]).fold(0, u64::saturating_add))
}

/// What a case's checksums are taken over.
pub fn data(case: &Case, seed: u32) -> Data {
    match (case.operation, case.pattern) {
        (Operation::Write, _) | (_, Pattern::OneElement(_)) => Data::Ramp { seed },
        _ if case.path.route().is_some() => Data::Ramp { seed },
        (_, Pattern::Chase) => Data::Chase { slots: (case.size.0 / 4 / SLOT_WORDS) as u32 },
        _ => Data::Random { seed },
    }
}

pub fn image_layout(case: &Case) -> (Texel, Extent) {
    let channels = case.element.width.min(4);
    let extent = if case.pattern.is_2d() {
        Extent::Square(tile::side(case))
    } else {
        Extent::Row(case.units() / u64::from(channels))
    };
    (Texel { channels, channel_bytes: case.element.unit_bytes }, extent)
}

/// Holds a case against the device's stated limits. Drivers often run a kernel that is past them,
/// which says nothing about kernels that have to be portable.
pub fn check_limits(case: &Case, target: &Target) -> Result<(), String> {
    let (device, storage) = (&target.device, case.path.storage);
    let size = Tables::of(case, 0).iter().next().map_or(case.size, |table| table.bytes);
    let over = |what: &str, limit: Bytes| {
        if size > limit { Err(format!("a table of {size} is over {what}, {limit}")) } else { Ok(()) }
    };
    if storage == Storage::SizedConstant && !target.traits.sized_constants {
        return Err("the compiler does not know the attribute max_constant_size".into());
    }
    if case.pattern == Pattern::Hot(Sharing::Broadcast) && !target.traits.sub_groups {
        return Err("the compiler has no sub-groups".into());
    }
    if storage == Storage::Image && (device.max_image_texels == 0 || device.opencl() < (1, 2)) {
        return Err("the device has no images of OpenCL 1.2".into());
    }
    if case.pattern.is_2d() {
        tile::check_limits(case, target)?;
    }
    if case.pattern.is_one_element() {
        one_element::check_limits(case, target)?;
    }
    if case.pattern.is_one_element() || case.path.route().is_some() {
        over("our limit for such a table", ramp::LARGEST)?;
    }
    if case.path == SVM && !device.has_svm {
        return Err("the device has no shared virtual memory".into());
    }
    if case.operation.is_atomic() && case.units() > atomics::PERIOD.into() {
        return Err(format!("atomics are spread over at most {} addresses", atomics::PERIOD));
    }
    // The table is all the constant data that the kernel has, so its size is the total.
    if case.path.is_constant() {
        over("the device's constant limit", device.constant_bytes)?;
    }
    match storage {
        Storage::Program => {
            over("our limit for a table in source text", LARGEST_EMBEDDED)?;
            let usable = Bytes(device.constant_bytes.0.saturating_sub(COMPILERS_CONSTANTS.0));
            over("the constant memory beside the compiler's own data", usable)?;
        }
        Storage::Local => {
            let usable = Bytes(device.local_bytes.0.saturating_sub(OWN_LOCAL.0)).min(LARGEST_CIRCLED);
            if !case.pattern.is_2d() {
                over("the usable local memory", usable)?;
            } else if tile::staged_bytes(case) > usable {
                return Err(format!(
                    "a tile of {} is over the usable local memory, {usable}",
                    tile::staged_bytes(case)
                ));
            }
        }
        Storage::Image if let (_, Extent::Row(texels)) = image_layout(case) => {
            let most = device.max_image_texels.min(i32::MAX as u64);
            if texels > most {
                return Err(format!("an image of {texels} texels is over the device's limit of {most}"));
            }
        }
        _ => {}
    }
    let unaligned = case.load == Load::VloadUnaligned || matches!(case.pattern, Pattern::Apart(_));
    if unaligned && matches!(storage, Storage::Image | Storage::Local | Storage::Program) {
        return Err(format!("unaligned loads are not measured on the path {}", case.path.name));
    }
    if case.pattern == Pattern::Chase && !(Bytes(64)..=Bytes::gib(8)).contains(&size) {
        return Err("a chase needs a table from 64 B to 8 GiB".into());
    }
    over("the device's largest allocation", device.max_allocation_bytes)
}
