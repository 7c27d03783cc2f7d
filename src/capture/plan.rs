//! What `apply` puts in the place of which launches. `apply.json` stores it, so a change here needs a new format.
//!
//! The recorder compiles this file too, so it uses only `std`.

use super::wire::{Wire, wired};

wired! {
    pub struct Plan {
        pub kernels: Vec<TunedKernel>,
        /// Whether each replaced launch is compared with the original.
        pub checks: bool,
    }
}

wired! {
    pub struct TunedKernel {
        pub name: String,
        /// A hash of the source, headers and options that the program built it from.
        pub digest: String,
        pub device: String,
        pub driver: String,
        /// Without `-I`, since a replacement has its headers in it.
        pub options: String,
        pub tolerance: f64,
        pub parameters: Vec<Parameter>,
        /// The program's own sizes in the launch that was tuned. The last two are empty if it gave none.
        pub global: Vec<usize>,
        pub local: Vec<usize>,
        pub offset: Vec<usize>,
        pub captured: Vec<CapturedTime>,
        /// The fastest first. A launch gets the first that is right for it.
        pub replacements: Vec<Replacement>,
    }
}

wired! {
    pub struct Parameter {
        pub name: String,
        pub takes: Takes,
    }
}

wired! {
    pub enum Takes {
        Value,
        Local,
        Sampler,
        Buffer { is_written: bool, element_bytes: usize, numbers: Vec<Number> },
        Image { is_written: bool },
    }
}

wired! {
    /// One number in a buffer's element.
    #[derive(Copy, Eq, Hash)]
    pub struct Number {
        pub offset: usize,
        pub bytes: usize,
        pub is_float: bool,
    }
}

wired! {
    /// The mean time of the captured launches that had one global size, without the first.
    pub struct CapturedTime {
        pub global: Vec<usize>,
        pub ns: u64,
    }
}

wired! {
    pub struct Replacement {
        pub speedup: f64,
        pub source: String,
        /// `None` if it is launched with the program's own sizes.
        pub range: Option<Range>,
        /// The arguments that are not the program's.
        pub given: Vec<Given>,
        pub needs: Vec<Need>,
    }
}

wired! {
    pub struct Range {
        pub axes: Vec<Axis>,
        /// Empty if the driver chooses.
        pub local: Vec<usize>,
    }
}

wired! {
    /// How a dimension's size follows from one of the program's.
    pub struct Axis {
        pub from: usize,
        pub multiple: usize,
        /// The argument that is given the program's size, if that may be rounded up.
        pub guard: Option<usize>,
        pub elements: usize,
        pub work_items: usize,
    }
}

wired! {
    pub enum Given {
        Table { argument: usize, data: Vec<u8> },
        Local { argument: usize, bytes: usize },
    }
}

wired! {
    /// What a launch must have for a replacement to be right.
    pub enum Need {
        /// The tuned launch's work-group size.
        Group,
        /// The tuned launch's global size and offset.
        Range,
        Multiple { dimension: usize, of: usize },
        Value { argument: usize, bytes: Vec<u8> },
        /// Of a buffer, an image or a `__local` argument. A null pointer has none.
        Bytes { argument: usize, least: usize, most: usize },
        /// No other argument reaches its memory.
        Unshared { argument: usize },
        Aligned { argument: usize, to: usize },
    }
}

impl Axis {
    /// `None` if the program's size cannot be shared out among the work-items.
    pub fn size_for(&self, global: &[usize]) -> Option<usize> {
        let own = *global.get(self.from)?;
        let rounded = own.checked_next_multiple_of(self.multiple)?;
        let is_whole = (rounded == own || self.guard.is_some()) && rounded.is_multiple_of(self.elements);
        (rounded / self.elements).checked_mul(self.work_items).filter(|_| is_whole)
    }
}
