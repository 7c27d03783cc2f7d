//! A case: one path, pattern, width and size. The thing that is timed.

use super::path::{GLOBAL_CONST, Path};
use base::names;
use base::units::Bytes;
use std::fmt;
use std::str::FromStr;

/// The longest cache line in common use. Hot addresses are this far apart.
pub const LINE: Bytes = Bytes(128);
/// What a group reads from one place when channels are probed: AMD's channel interleave.
pub const TILE: Bytes = Bytes(256);
/// The other cases of a small launch are compared with the one that has this many. A full GPU reaches its bandwidth with
/// them.
pub const USUAL_LOADS_IN_FLIGHT: u32 = 4;
/// Any device's first cache holds this much.
pub const SURELY_CACHED: Bytes = Bytes::kib(16);
/// A CPU's work-item that reads alone does the loads of a work-group of this size.
pub const STOOD_IN_FOR: u32 = 64;
/// Most kernels are launched in work-groups of this size.
pub const USUAL_GROUP_SIZE: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Operation {
    Read,
    /// A kernel stores to a buffer.
    Write,
    /// A kernel reads one buffer and stores to another.
    KernelCopy,
    /// `clEnqueueCopyBuffer`.
    DeviceCopy,
    /// A read to the host, and a write back.
    HostCopy,
    /// The host's data goes to where a kernel can read it, by the route that the path names.
    ToDevice,
    /// What a kernel stored goes to the host, by the route that the path names.
    ToHost,
    /// A kernel does nothing, which leaves the time that it takes to start its work-groups.
    Empty,
    /// Every work-item makes an `atomic_add` to a word of the table.
    AtomicAdd,
    /// Every work-item widens a box in three dimensions, by `atomic_min` and `atomic_max`.
    BoundingBox,
}

impl Operation {
    pub fn is_buffer_copy(self) -> bool {
        matches!(self, Self::DeviceCopy | Self::HostCopy)
    }

    pub fn is_transfer(self) -> bool {
        matches!(self, Self::ToDevice | Self::ToHost)
    }

    /// Whether only the host's clock can time it, since it has no event that covers all of it.
    pub fn is_host_timed(self) -> bool {
        self == Self::HostCopy || self.is_transfer()
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicAdd | Self::BoundingBox)
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Which work-item reads which address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// A work-group goes through the table as one, and the compiler can prove it.
    Same,
    /// Each wave goes through a part of the table as one, so that no wave's miss is another's hit.
    PerWave,
    /// A wave's lanes read this many adjacent elements between them. The compiler cannot tell.
    Distinct(u32),
    Consecutive,
    /// Consecutive, by a stream of short groups even in a small table. Resident groups would fall
    /// into step, and one's miss would be the others' hit.
    Sweep,
    /// Lanes are this many elements apart.
    Stride(u32),
    /// Lanes lie a stride apart, and those that would pass the end of the table start again at its beginning.
    WrappingStride(u32),
    /// Lanes' vectors start this many words apart.
    Apart(u32),
    Random,
    /// Each work-group reads one address again and again. The table has one in every line.
    Hot(Sharing),
    /// The work-groups that run together read tiles that are multiples of this apart.
    GroupStride(Bytes),
    /// Each work-group reads one row of a matrix, whose rows are this long.
    Rows(Bytes, RowCure),
    /// One work-item follows links, each load waiting for the one before.
    Chase,
    /// The table is a square. Each work-item stores the sum of the elements within this radius of its own.
    Neighbours(u32),
    /// The table is a square. Each work-item reads an element, and stores it with row and column swapped.
    Transpose,
    /// Each work-item reads one element and stores it to another buffer, with no loop.
    OneElement(Start),
}

/// Where the first work-item's element is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Start {
    Aligned,
    /// It is one element past an aligned address.
    Unaligned,
}

/// The shape of a two-dimensional work-group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, derive_more::Display)]
#[display("{columns}x{rows}")]
pub struct GroupShape {
    pub columns: u32,
    pub rows: u32,
}

impl GroupShape {
    pub fn lanes(self) -> u32 {
        self.columns * self.rows
    }

    /// Halves the longer side until the group has at most this many work-items.
    pub fn within(mut self, most: u32) -> Self {
        while self.lanes() > most.max(1) {
            *if self.rows >= self.columns { &mut self.rows } else { &mut self.columns } /= 2;
        }
        self
    }
}

impl FromStr for GroupShape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |side: &str| side.trim().parse().ok().filter(|side| (1..=4096).contains(side));
        let shape =
            text.split_once(['x', 'X', '×', '*']).and_then(|(columns, rows)| side(columns).zip(side(rows)));
        let (columns, rows) = shape
            .ok_or_else(|| format!("{text:?} is not columns by rows, as in 32x8, each from 1 to 4096"))?;
        Ok(Self { columns, rows })
    }
}

/// How the work-items of a group come by the value at a hot address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// Each loads it, and the compiler cannot tell that the addresses are equal.
    Hidden,
    /// Each loads it, and the compiler can prove that they are.
    Provable,
    /// One loads it, and passes it on through `__local`.
    ThroughLocal,
    /// One in each sub-group loads it, and broadcasts it.
    Broadcast,
    /// They do not: each lane loads its own word of the address's line.
    EachLane,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RowCure {
    None,
    /// One unused tile follows each row.
    Padded,
    /// Each group starts one tile further along its row, and wraps round.
    Staggered,
}

/// The largest radius of [`Pattern::Neighbours`].
pub const LARGEST_RADIUS: u32 = 16;

impl Pattern {
    pub const ONE_ELEMENT: Self = Self::OneElement(Start::Aligned);

    pub fn is_one_element(self) -> bool {
        matches!(self, Self::OneElement(_))
    }

    pub fn is_2d(self) -> bool {
        matches!(self, Self::Neighbours(_) | Self::Transpose)
    }

    /// Gives an adjective for reads, or a plural noun for a two-dimensional pattern.
    pub fn in_words(self) -> String {
        match self {
            Self::Same => "same-address".into(),
            Self::Neighbours(radius) => format!("{0}x{0} neighbourhoods", 2 * radius + 1),
            Self::Transpose => "transposes".into(),
            _ => self.to_string(),
        }
    }

    /// The pattern that is displayed as `text`, whether or not users can ask for it.
    pub fn named(text: &str) -> Option<Self> {
        let value = text.split_once(':').map_or("", |(_, value)| value);
        let (number, size) = (value.parse().unwrap_or(0), value.parse().unwrap_or(Bytes(0)));
        let plain = [
            Self::Same,
            Self::PerWave,
            Self::Consecutive,
            Self::Sweep,
            Self::Random,
            Self::Chase,
            Self::Transpose,
            Self::ONE_ELEMENT,
            Self::OneElement(Start::Unaligned),
        ];
        let counted = [
            Self::Distinct(number),
            Self::Stride(number),
            Self::Apart(number),
            Self::Neighbours(number),
            Self::GroupStride(size),
        ];
        let hot = [
            Sharing::Hidden,
            Sharing::Provable,
            Sharing::ThroughLocal,
            Sharing::Broadcast,
            Sharing::EachLane,
        ]
        .map(Self::Hot);
        let rows = [RowCure::None, RowCure::Padded, RowCure::Staggered].map(|cure| Self::Rows(size, cure));
        itertools::chain!(plain, counted, hot, rows).find(|pattern| pattern.to_string() == text)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&match self {
            Self::Same => "same".into(),
            Self::PerWave => "per-wave".into(),
            Self::Distinct(count) => format!("distinct:{count}"),
            Self::Consecutive => "consecutive".into(),
            Self::Sweep => "sweep".into(),
            Self::Stride(elements) | Self::WrappingStride(elements) => format!("stride:{elements}"),
            Self::Apart(words) => format!("apart:{words}"),
            Self::Random => "random".into(),
            Self::Hot(Sharing::Hidden) => "hot".into(),
            Self::Hot(Sharing::Provable) => "hot-provable".into(),
            Self::Hot(Sharing::ThroughLocal) => "hot-through-local".into(),
            Self::Hot(Sharing::Broadcast) => "hot-broadcast".into(),
            Self::Hot(Sharing::EachLane) => "hot-line".into(),
            Self::Neighbours(radius) => format!("neighbours:{radius}"),
            Self::Transpose => "transpose".into(),
            Self::GroupStride(stride) => format!("group-stride:{}", stride.compact()),
            Self::Rows(row, RowCure::None) => format!("rows:{}", row.compact()),
            Self::Rows(row, RowCure::Padded) => format!("rows-padded:{}", row.compact()),
            Self::Rows(row, RowCure::Staggered) => format!("rows-staggered:{}", row.compact()),
            Self::Chase => "chase".into(),
            Self::OneElement(Start::Aligned) => "one-element".into(),
            Self::OneElement(Start::Unaligned) => "one-element-unaligned".into(),
        })
    }
}

/// The patterns that users can ask for. Experiments make the others from their own axes.
impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, number) = text.split_once(':').map_or((text, None), |(name, number)| (name, Some(number)));
        let choices = [
            ("same", Self::Same),
            ("distinct:N", Self::Distinct(0)),
            ("consecutive", Self::Consecutive),
            ("stride:N", Self::Stride(0)),
            ("random", Self::Random),
            ("neighbours:N", Self::Neighbours(0)),
            ("transpose", Self::Transpose),
            ("one-element", Self::ONE_ELEMENT),
        ];
        let name = if names::normal(name) == "neighbors" { "neighbours" } else { name };
        let counted = matches!(names::normal(name).as_str(), "distinct" | "stride" | "neighbours");
        let pattern = names::find(
            "pattern",
            &if counted { format!("{}:N", name.trim()) } else { text.into() },
            choices,
        )?;
        let count = |most: u32| match number.map(|number| number.trim().parse()) {
            Some(Ok(count)) if (1..=most).contains(&count) => Ok(count),
            _ => Err(format!("{text:?} needs a number from 1 to {most}, as in {}:4", name.trim())),
        };
        Ok(match pattern {
            Self::Distinct(_) => Self::Distinct(count(1 << 24)?),
            Self::Stride(_) => Self::Stride(count(1 << 24)?),
            Self::Neighbours(_) => Self::Neighbours(count(LARGEST_RADIUS)?),
            other => other,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Load {
    Pointer,
    Vload,
    /// `vloadN`, one word past an aligned address.
    VloadUnaligned,
    /// A relaxed `atomic_load_explicit` of one word.
    #[strum(serialize = "atomic-load")]
    Atomic,
}

impl Load {
    pub const OF_VECTORS: [Self; 3] = [Self::Pointer, Self::Vload, Self::VloadUnaligned];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What one load fetches: a vector of words, or one narrow unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    /// 4, or 1 or 2 with a width of 1. Addresses count in these.
    pub unit_bytes: u32,
    pub width: u32,
}

impl Element {
    pub const fn words(width: u32) -> Self {
        Self { unit_bytes: 4, width }
    }

    /// The size has to be a power of two from 1 to 128.
    pub fn of_bytes(bytes: u32) -> Self {
        Self { unit_bytes: bytes.min(4), width: (bytes / 4).max(1) }
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.unit_bytes * self.width)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    pub operation: Operation,
    pub path: &'static Path,
    pub pattern: Pattern,
    pub element: Element,
    pub load: Load,
    pub size: Bytes,
    /// The loop holds a store that may alias the table.
    pub alias: bool,
    /// Keeps work-items this short, and calibrates by adding groups. What a group does once, such
    /// as staging, then weighs as it would in a real kernel.
    pub loads_per_item: Option<u32>,
    /// Each launch has just this many, where otherwise it fills the device.
    pub work_items: Option<u32>,
    /// The loads in one round of a work-item's loop, where otherwise it has the number that reads best.
    pub loads_in_flight: Option<u32>,
    /// Only a two-dimensional pattern has this.
    pub group: Option<GroupShape>,
    /// A kernel with one element for each work-item has this many in a work-group.
    pub group_size: Option<u32>,
    /// Has its own buffer and program, and is otherwise the case without this flag.
    pub twin: bool,
}

impl Case {
    /// Scalar reads, and nothing special.
    pub fn read(path: &'static Path, pattern: Pattern, size: Bytes) -> Self {
        Self {
            operation: Operation::Read,
            path,
            pattern,
            element: Element::words(1),
            load: Load::Pointer,
            size,
            alias: false,
            loads_per_item: None,
            work_items: None,
            loads_in_flight: None,
            group: None,
            group_size: None,
            twin: false,
        }
    }

    /// A kernel that copies a table, one element for each work-item.
    pub fn one_element(element: Element, group_size: u32, size: Bytes) -> Self {
        Self {
            operation: Operation::KernelCopy,
            element,
            group_size: Some(group_size),
            ..Self::read(GLOBAL_CONST, Pattern::ONE_ELEMENT, size)
        }
    }

    pub fn width(self, words: u32) -> Self {
        Self { element: Element::words(words), ..self }
    }

    /// How many addresses the work-groups of a [`Pattern::Hot`] share.
    pub fn hot_addresses(&self) -> u64 {
        self.size.0 / LINE.0
    }

    /// How far apart neighbouring work-items' elements start, in a strided pattern; otherwise 0.
    pub fn lane_step_bytes(&self) -> u64 {
        match self.pattern {
            Pattern::Stride(elements) | Pattern::WrappingStride(elements) => {
                u64::from(elements) * self.element.bytes()
            }
            _ => 0,
        }
    }

    pub fn units(&self) -> u64 {
        self.size.0 / u64::from(self.element.unit_bytes)
    }
}

/// The case's name within its experiment: `global-const/random/w4/1KiB`.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.operation != Operation::Read {
            write!(f, "{}/", self.operation.name())?;
        }
        write!(f, "{}/{}/w{}/{}", self.path.name, self.pattern, self.element.width, self.size.compact())?;
        if self.element.unit_bytes < 4 {
            write!(f, "/bytes:{}", self.element.unit_bytes)?;
        }
        self.group.iter().try_for_each(|group| write!(f, "/{group}"))?;
        self.group_size.iter().try_for_each(|size| write!(f, "/group:{size}"))?;
        self.work_items.iter().try_for_each(|items| write!(f, "/items:{items}"))?;
        self.loads_in_flight.iter().try_for_each(|loads| write!(f, "/loads:{loads}"))?;
        let extras =
            [(self.load != Load::Pointer, self.load.name()), (self.alias, "alias"), (self.twin, "twin")];
        extras.iter().filter(|(present, _)| *present).try_for_each(|(_, name)| write!(f, "/{name}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_parse_as_people_type_them() {
        assert_eq!("Distinct: 3".parse(), Ok(Pattern::Distinct(3)));
        assert_eq!(" RANDOM".parse(), Ok(Pattern::Random));
        for (text, cause) in [
            ("stride", "needs a number"),
            ("stride:0", "needs a number"),
            ("randm", "Did you mean `random`"),
            ("same:2", "no pattern"),
            ("neighbors:17", "from 1 to 16,"),
        ] {
            assert!(text.parse::<Pattern>().unwrap_err().contains(cause), "{text}");
        }
    }
}
