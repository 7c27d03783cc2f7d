//! The axes that experiments sweep and `--set` replaces. A name means the same in every experiment.

use base::names;
use base::units::{Bytes, has_thousands_commas};
use model::case::{GroupShape, LARGEST_RADIUS, Load, Pattern, TILE};
use model::path::Path;
use model::route;
use std::fmt::{self, Display};

pub struct Axis<T> {
    pub name: &'static str,
    about: &'static str,
    pub(super) parse: fn(&str) -> Result<T, String>,
}

/// An axis, whatever the type of its values.
pub trait AnyAxis {
    fn name(&self) -> &'static str;
    fn about(&self) -> &'static str;
    /// The value in the form that is echoed and stored.
    fn understand(&self, typed: &str) -> Result<String, String>;
}

impl<T: Display> AnyAxis for Axis<T> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn about(&self) -> &'static str {
        self.about
    }

    fn understand(&self, typed: &str) -> Result<String, String> {
        (self.parse)(typed).map(|value| value.to_string())
    }
}

/// An axis with the values that one experiment gives it, written as for `--set`.
pub struct Sweep {
    pub axis: &'static dyn AnyAxis,
    full: &'static str,
    quick: &'static str,
}

impl Sweep {
    pub const fn new(axis: &'static dyn AnyAxis, values: &'static str) -> Self {
        Self { axis, full: values, quick: values }
    }

    pub const fn quick(self, values: &'static str) -> Self {
        Self { quick: values, ..self }
    }

    pub fn defaults(&self, quick: bool) -> Vec<String> {
        let values = if quick { self.quick } else { self.full }.split(',');
        values.map(|value| self.axis.understand(value).expect("the catalogue's own values parse")).collect()
    }
}

/// The size of a table, which may depend on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Exact(Bytes),
    /// Near the device's constant limit.
    Limit,
    /// The table is larger than every cache, if memory allows.
    Large,
}

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exact(bytes) => bytes.fmt(f),
            Self::Limit => f.pad("limit"),
            Self::Large => f.pad("large"),
        }
    }
}

pub const PATH: Axis<&Path> =
    Axis { name: "path", about: "how the table is declared, allocated and filled", parse: Path::named };

pub const PATTERN: Axis<Pattern> = Axis {
    name: "pattern",
    about: "same, distinct:N, consecutive, stride:N or random",
    parse: |typed| match typed.parse::<Pattern>()? {
        pattern if pattern.is_2d() => {
            Err(format!("{pattern} is timed by the experiment `tiles`. Run that, with --set radius=N"))
        }
        pattern if pattern.is_one_element() => {
            Err(format!("{pattern} is timed by the experiment `groups`. Run that"))
        }
        pattern => Ok(pattern),
    },
};

pub const SIZE: Axis<Size> = Axis {
    name: "size",
    about: "of the table; `limit` is near the constant limit, and `large` is beyond every cache, except in tiles",
    parse: |typed| match names::normal(typed).as_str() {
        "limit" => Ok(Size::Limit),
        "large" => Ok(Size::Large),
        _ => typed.parse().map(Size::Exact).map_err(|why| format!("{why}, or `limit` or `large`")),
    },
};

pub const WIDTH: Axis<u32> = Axis {
    name: "width",
    about: "words in one load or store: 1, 2, 4, 8 or 16",
    parse: |typed| names::find("width", typed, [("1", 1), ("2", 2), ("4", 4), ("8", 8), ("16", 16)]),
};

pub const LOAD: Axis<Load> = Axis {
    name: "load",
    about: "pointer, vload or vload-unaligned",
    parse: |typed| names::find("load", typed, Load::OF_VECTORS.map(|load| (load.name(), load))),
};

pub const ALIAS: Axis<bool> = Axis {
    name: "alias",
    about: "whether the loop holds a store that may alias the table",
    parse: |typed| match names::normal(typed).as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(format!("{typed:?} is neither true nor false")),
    },
};

pub const DISTINCT: Axis<u32> = Axis {
    name: "distinct",
    about: "addresses among a wave's lanes; the wave size is the control",
    parse: |typed| whole_number(typed, 1),
};

pub const ADDRESSES: Axis<u32> = Axis {
    name: "addresses",
    about: "addresses that the work-groups, or the atomics, share; many are the control",
    parse: |typed| whole_number(typed, 1),
};

pub const APART: Axis<u32> = Axis {
    name: "apart",
    about: "words between the starts of neighbouring lanes' vectors",
    parse: |typed| whole_number(typed, 0),
};

pub const LANE_STRIDE: Axis<u32> = Axis {
    name: "lane-stride",
    about: "words between neighbouring lanes; 1 is the control",
    parse: |typed| whole_number(typed, 1),
};

pub const GROUP_STRIDE: Axis<Bytes> = Axis {
    name: "group-stride",
    about: "bytes between neighbouring work-groups; 256 B more is the control",
    parse: whole_tiles,
};

pub const ROW: Axis<Bytes> =
    Axis { name: "row", about: "the length of the row that each work-group reads", parse: whole_tiles };

pub const RADIUS: Axis<u32> = Axis {
    name: "radius",
    about: "of a two-dimensional neighbourhood; 1 is 3x3",
    parse: |typed| {
        let radius = typed.trim().parse().ok().filter(|radius| (1..=LARGEST_RADIUS).contains(radius));
        radius.ok_or_else(|| format!("{typed:?} is not a whole number from 1 to {LARGEST_RADIUS}"))
    },
};

pub const GROUP: Axis<GroupShape> = Axis {
    name: "group",
    about: "columns by rows of a work-group; the first is the control",
    parse: str::parse,
};

pub const ELEMENT: Axis<u32> = Axis {
    name: "element",
    about: "bytes that each work-item reads and stores: 1, 2, 4, 8 or 16; 4 is the control",
    parse: |typed| {
        let bytes = typed.trim().trim_end_matches(['b', 'B']);
        names::find("size of element", bytes, [("1", 1), ("2", 2), ("4", 4), ("8", 8), ("16", 16)])
    },
};

/// The work-items in a one-dimensional group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
pub enum GroupSize {
    Exact(u32),
    #[display("largest")]
    Largest,
}

pub const GROUP_SIZE: Axis<GroupSize> = Axis {
    name: "group-size",
    about: "work-items in a group; `largest` is the device's limit, and the nearest to 256 is the control",
    parse: |typed| match names::normal(typed).as_str() {
        "largest" => Ok(GroupSize::Largest),
        _ => whole_number(typed, 1).map(GroupSize::Exact).map_err(|why| format!("{why}, or `largest`")),
    },
};

pub const ROUTE: Axis<&Path> = Axis {
    name: "route",
    about: "how data gets between the host and a kernel; ordinary is the control",
    parse: route::named,
};

pub const WORK_ITEMS: Axis<u32> =
    Axis { name: "work-items", about: "in one launch; the most is the control", parse: work_items };

pub const LOADS: Axis<u32> = Axis {
    name: "loads",
    about: "that each work-item has in flight: 1, 2, 4, 8, 16 or 32; 4 is the control",
    parse: |typed| {
        names::find(
            "number of loads",
            typed,
            [("1", 1), ("2", 2), ("4", 4), ("8", 8), ("16", 16), ("32", 32)],
        )
    },
};

/// A number of work-items as people type it: `4096`, `4,096` or `4k`.
pub fn work_items(typed: &str) -> Result<u32, String> {
    const MOST: u64 = 1 << 26;
    let plain = if has_thousands_commas(typed) { typed.replace(',', "") } else { typed.into() };
    let items = plain.parse::<Bytes>().ok().filter(|items| items.0 <= MOST && !typed.contains(['b', 'B']));
    items
        .map(|items| items.0 as u32)
        .ok_or_else(|| format!("{typed:?} is not a count from 1 to 64M, such as 4096 or 4k"))
}

fn whole_number(typed: &str, least: u32) -> Result<u32, String> {
    const MOST: u32 = 1 << 20;
    let number = typed.trim().parse().ok().filter(|number| (least..=MOST).contains(number));
    number.ok_or_else(|| format!("{typed:?} is not a whole number from {least} to {MOST}"))
}

fn whole_tiles(typed: &str) -> Result<Bytes, String> {
    let bytes: Bytes = typed.parse()?;
    if bytes.0.is_multiple_of(TILE.0) {
        Ok(bytes)
    } else {
        Err(format!("{bytes} is not a multiple of {TILE}"))
    }
}
