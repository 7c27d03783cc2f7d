//! The source and build options of every kernel that is timed.

use super::data::Data;
use base::text::fingerprint;
use base::units::Bytes;
use device::driver::DriverError;
use device::engine::{Compiled, Connection, ProgramText};
use model::case::{Case, Element, Operation, Pattern};
use model::path::{Path, Storage};
use std::collections::BTreeSet;
use std::fmt::Write;

/// Part of the kernel hash. Raise it when a case that keeps its name gets other addresses.
const REVISION: u8 = 2;
/// AMD's Windows runtime puts a `CL_MEM_READ_ONLY` buffer of up to 2 KiB in host memory, so they are allocated no smaller.
pub const SMALLEST_READ_ONLY: Bytes = Bytes::kib(4);

const DATA: &str = include_str!("../../kernels/data.cl");
const TABLE: &str = include_str!("../../kernels/table.cl");
const WALK: &str = include_str!("../../kernels/walk.cl");
const FILL: &str = include_str!("../../kernels/fill.cl");
const READ: &str = include_str!("../../kernels/read.cl");
const WRITE: &str = include_str!("../../kernels/write.cl");
const CHASE: &str = include_str!("../../kernels/chase.cl");
const ATOMICS: &str = include_str!("../../kernels/atomics.cl");
const ELEMENT: &str = include_str!("../../kernels/element.cl");
const RAMP: &str = include_str!("../../kernels/ramp.cl");
const TILE: &str = include_str!("../../kernels/tile.cl");

/// Two of the widest elements. A compiler knows what any load from an array of one must give.
const SMALLEST_EMBEDDED: Bytes = Bytes(256);

/// Changes whenever the text of a kernel that times one of these cases does, or its addresses do. Line ends do not count.
pub fn kernel_hash(cases: &[Case]) -> String {
    let files: BTreeSet<&str> =
        cases.iter().filter_map(Body::timing).flat_map(Body::files).copied().collect();
    let text = files.into_iter().flat_map(str::bytes).filter(|&byte| byte != b'\r');
    format!("{:016x}", fingerprint(text.chain([REVISION])))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Body {
    Fill,
    Read,
    Write,
    Chase,
    Atomics,
    Tile,
    Element,
    Ramp,
}

impl Body {
    /// `None` for a buffer copy or a transfer.
    fn timing(case: &Case) -> Option<Self> {
        Some(match case.operation {
            Operation::DeviceCopy | Operation::HostCopy | Operation::ToDevice | Operation::ToHost => {
                return None;
            }
            Operation::Empty => Self::Element,
            _ if case.pattern.is_one_element() => Self::Element,
            Operation::AtomicAdd | Operation::BoundingBox => Self::Atomics,
            _ if case.pattern.is_2d() => Self::Tile,
            Operation::Write | Operation::KernelCopy => Self::Write,
            Operation::Read if case.pattern == Pattern::Chase => Self::Chase,
            Operation::Read => Self::Read,
        })
    }

    fn files(self) -> &'static [&'static str] {
        match self {
            Self::Fill => &[DATA, FILL],
            Self::Read => &[DATA, TABLE, WALK, READ],
            Self::Write => &[TABLE, WALK, WRITE],
            Self::Chase => &[TABLE, CHASE],
            Self::Atomics => &[DATA, ATOMICS],
            Self::Tile => &[TABLE, TILE],
            Self::Element => &[TABLE, ELEMENT],
            Self::Ramp => &[RAMP],
        }
    }
}

/// One specialisation of a kernel. Equal programs are built once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    body: Body,
    /// `NAME` or `NAME=VALUE`, as the files in `kernels/` list them.
    switches: Vec<String>,
    /// An option that chooses the version of OpenCL C, or nothing.
    language: &'static str,
    /// The data and word count of a program-scope table.
    embedded: Option<(Data, u64)>,
    /// The size of its `__local` argument. The source is the same for all, but each size gets a program of its own:
    /// rusticl on Vulkan keeps the size of a program's first launch, and gives wrong results past it.
    local_bytes: Bytes,
    /// A twin has a program of its own, from the same source.
    is_twin: bool,
}

impl Program {
    pub fn fill() -> Self {
        Self {
            body: Body::Fill,
            switches: Vec::new(),
            language: "",
            embedded: None,
            local_bytes: Bytes(0),
            is_twin: false,
        }
    }

    pub fn ramp() -> Self {
        Self { body: Body::Ramp, ..Self::fill() }
    }

    /// A kernel that reaches a table of `size` by `path`.
    pub fn new(body: Body, path: &Path, data: Data, size: Bytes) -> Self {
        let storage: &[&str] = match path.storage {
            Storage::Global => &["SPACE=__global"],
            Storage::Constant => &["SPACE=__constant"],
            Storage::SizedConstant => {
                &["SPACE=__constant", &format!("MAX_BYTES={}", size.max(SMALLEST_READ_ONLY).0)]
            }
            Storage::Program => &["SPACE=__constant", "EMBEDDED"],
            Storage::Image => &["IMAGE"],
            Storage::Local => &["SPACE=__local", "STAGED"],
        };
        let switches = storage.iter().chain(path.switches).map(|&switch| switch.to_owned()).collect();
        Self {
            body,
            switches,
            language: "",
            embedded: (path.storage == Storage::Program)
                .then_some((data, size.max(SMALLEST_EMBEDDED).0.div_ceil(4))),
            local_bytes: if path.storage == Storage::Local { size } else { Bytes(0) },
            is_twin: false,
        }
    }

    pub fn of(self, element: Element) -> Self {
        let unit = match element.unit_bytes {
            1 => "uchar",
            2 => "ushort",
            _ => "uint",
        };
        self.set("UNIT", unit).set("WIDTH", element.width)
    }

    pub fn with_local(self, local_bytes: Bytes) -> Self {
        Self { local_bytes, ..self }
    }

    pub fn twin(self, is_twin: bool) -> Self {
        Self { is_twin, ..self }
    }

    /// Programs that are equal in this form are compiled once, if the driver has a cache.
    pub fn as_compiled(&self) -> Self {
        self.clone().with_local(Bytes(0)).twin(false)
    }

    pub fn in_language(self, language: &'static str) -> Self {
        Self { language, ..self }
    }

    pub fn set(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.switches.push(format!("{name}={value}"));
        self
    }

    pub fn switch(mut self, name: &str, on: bool) -> Self {
        self.switches.extend(on.then(|| name.to_owned()));
        self
    }

    pub fn compile(&self, connection: &mut Connection) -> Result<Compiled, DriverError> {
        connection.kernel(self, || ProgramText {
            source: self.source(),
            options: self.options(),
            kernel: self.kernel_name().into(),
        })
    }

    fn kernel_name(&self) -> &'static str {
        match self.body {
            Body::Fill => "fill_table",
            Body::Read => "read_table",
            Body::Write => "write_table",
            Body::Chase => "chase_table",
            Body::Atomics => "update_table",
            Body::Tile => "tile_table",
            Body::Element => "copy_element",
            Body::Ramp => "visit_ramp",
        }
    }

    /// The `-D` options, one word each.
    pub fn defines(&self) -> Vec<String> {
        self.switches.iter().map(|switch| format!("-D{switch}")).collect()
    }

    pub fn options(&self) -> String {
        format!("{} {}", self.defines().join(" "), self.language).trim_end().into()
    }

    pub fn source(&self) -> String {
        let mut source = String::new();
        if let Some((data, words)) = self.embedded {
            source.push_str("__constant uint table[] __attribute__((aligned(128))) = {");
            for index in 0..words {
                let _ = write!(source, "{}{}u,", if index % 16 == 0 { "\n" } else { "" }, data.word(index));
            }
            source.push_str("\n};\n");
        }
        source.extend(self.body.files().iter().copied());
        source
    }
}
