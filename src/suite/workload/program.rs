//! The source and build options of every kernel that is timed.

use super::data::Data;
use crate::base::text::fingerprint;
use crate::base::units::Bytes;
use crate::driver::DriverError;
use crate::engine::{Compiled, Connection, ProgramText};
use crate::model::path::{Path, Storage};
use std::fmt::Write;

const DATA: &str = include_str!("../../../kernels/data.cl");
const TABLE: &str = include_str!("../../../kernels/table.cl");
const WALK: &str = include_str!("../../../kernels/walk.cl");
const FILL: &str = include_str!("../../../kernels/fill.cl");
const READ: &str = include_str!("../../../kernels/read.cl");
const WRITE: &str = include_str!("../../../kernels/write.cl");
const CHASE: &str = include_str!("../../../kernels/chase.cl");

/// Two of the widest elements. A compiler knows what any load from an array of one must give.
const SMALLEST_EMBEDDED: Bytes = Bytes(256);

/// Changes whenever the text of a kernel does, or its addresses do. Line ends do not count.
pub fn kernel_hash() -> String {
    let text = [DATA, TABLE, WALK, FILL, READ, WRITE, CHASE].concat();
    format!(
        "{:016x}",
        fingerprint(text.bytes().filter(|&byte| byte != b'\r').chain([super::layout::REVISION]))
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Body {
    Fill,
    Read,
    Write,
    Chase,
}

/// One specialisation of a kernel. Equal programs are built once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    body: Body,
    /// `NAME` or `NAME=VALUE`, as the files in `kernels/` list them.
    switches: Vec<String>,
    /// The data and word count of a program-scope table.
    embedded: Option<(Data, u64)>,
}

impl Program {
    pub fn fill() -> Self {
        Self { body: Body::Fill, switches: Vec::new(), embedded: None }
    }

    /// A kernel that reaches a table of `size` by `path`. It still needs `UNIT`, `WIDTH`, `INDEX`
    /// and `UNROLL`.
    pub fn new(body: Body, path: &Path, data: Data, size: Bytes) -> Self {
        let storage: &[&str] = match path.storage {
            Storage::Global => &["SPACE=__global"],
            Storage::Constant => &["SPACE=__constant"],
            Storage::SizedConstant => &["SPACE=__constant", &format!("MAX_BYTES={}", size.0)],
            Storage::Program => &["SPACE=__constant", "EMBEDDED"],
            Storage::Image => &["IMAGE"],
            Storage::Local => &["SPACE=__local", "STAGED"],
        };
        let switches = storage.iter().chain(path.switches).map(|&switch| switch.to_owned()).collect();
        Self {
            body,
            switches,
            embedded: (path.storage == Storage::Program)
                .then_some((data, size.max(SMALLEST_EMBEDDED).0.div_ceil(4))),
        }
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
        }
    }

    /// The `-D` options, one word each.
    pub fn defines(&self) -> Vec<String> {
        self.switches.iter().map(|switch| format!("-D{switch}")).collect()
    }

    pub fn options(&self) -> String {
        self.defines().join(" ")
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
        source.extend(match self.body {
            Body::Fill => [DATA, FILL, "", ""],
            Body::Read => [DATA, TABLE, WALK, READ],
            Body::Write => [TABLE, WALK, WRITE, ""],
            Body::Chase => [TABLE, CHASE, "", ""],
        });
        source
    }
}
