//! Matches each `--arg` with a parameter of the kernel, and makes its data.

use super::kernel_file::read_at_most;
use super::spec::Spec;
use crate::base::units::Bytes;
use crate::base::{Usage, names, text};
use crate::driver::{AddressSpace, Argument, Parameter};
use crate::model::data_type::DataType;
use crate::model::device::Device;
use crate::model::path::FillMethod;
use itertools::Itertools;

/// What an `out:` buffer holds before a launch. It is unlike any likely result, so a skipped store
/// shows, and is a small finite number in every float type, so a kernel may add to it.
const OUT_BYTE: u8 = 0x3c;

/// The most copies of one buffer on the device: the original's, the twin's and two read-only ones.
/// A buffer that the kernel writes has one copy to be restored from, in place of the last two.
const COPIES_ON_DEVICE: u64 = 4;

/// A parameter of the kernel, with what it is given.
pub struct Input {
    pub parameter: Parameter,
    pub element: DataType,
    pub content: Content,
    /// The `--arg` as it was understood.
    pub summary: String,
}

/// The runner makes the buffers. A value or `__local` memory is passed as it is.
pub enum Content {
    Buffer { data: Vec<u8>, is_out: bool },
    Argument(Argument),
}

impl Input {
    pub fn name(&self) -> &str {
        &self.parameter.name
    }

    /// What a buffer holds before a launch.
    pub fn data(&self) -> Option<&[u8]> {
        match &self.content {
            Content::Buffer { data, .. } => Some(data),
            _ => None,
        }
    }

    /// How the original's buffer is filled. The host code is unknown, so it is read-write if it may be.
    pub fn fill(&self) -> FillMethod {
        let is_constant = self.parameter.qualifiers.space == AddressSpace::Constant;
        if is_constant { FillMethod::Host } else { FillMethod::Kernel }
    }

    pub fn buffer_bytes(&self) -> Bytes {
        Bytes(self.data().map_or(0, <[u8]>::len) as u64)
    }
}

/// The type that a parameter is, or points to. For `float rows[][4]`, drivers say `__global float[4]*`.
pub fn element_name(parameter: &Parameter) -> &str {
    let mut name = parameter.type_name.split(['*', '[']).next().unwrap_or_default().trim();
    while let Some(("const" | "volatile" | "__global" | "__constant" | "__local", rest)) =
        name.split_once(' ')
    {
        name = rest;
    }
    name
}

/// Whether it is of a type that only the host's API can make.
pub fn is_handle(parameter: &Parameter) -> bool {
    let name = element_name(parameter);
    let is_image = name.contains("image") && name.ends_with("_t") && !parameter.type_name.contains('*');
    is_image || matches!(name, "sampler_t" | "queue_t")
}

pub fn declaration(parameter: &Parameter) -> String {
    match parameter.qualifiers.space {
        AddressSpace::Private => format!("{} {}", parameter.type_name, parameter.name),
        _ => parameter.qualifiers.declare(element_name(parameter), &parameter.name),
    }
}

/// One input for each parameter, or an error that lists every problem and every parameter.
pub fn bind(
    arguments: &[String],
    parameters: &[(Parameter, DataType)],
    device: &Device,
    work_items: u64,
) -> Result<Vec<Input>, Usage> {
    let names: Vec<&str> = parameters.iter().map(|(parameter, _)| parameter.name.as_str()).collect();
    let mut problems = Vec::new();
    let mut specs = vec![None; parameters.len()];
    for argument in arguments {
        match assignment(argument, &names) {
            Ok((index, spec)) if specs[index].is_none() => specs[index] = Some(spec),
            Ok((index, _)) => problems.push(format!("`{}` is given twice", names[index])),
            Err(why) => problems.push(format!("--arg {}: {why}", text::one_line(argument))),
        }
    }
    let mut inputs = Vec::new();
    let mut room = Bytes(device.memory_bytes.0 / COPIES_ON_DEVICE);
    for ((parameter, element), spec) in parameters.iter().zip(specs) {
        let Some(spec) = spec else {
            problems.push(format!("`{}` has no --arg", parameter.name));
            continue;
        };
        match spec.parse().and_then(|spec| input(parameter, element, spec, device, room)) {
            Ok(input) => {
                room.0 -= input.buffer_bytes().0;
                inputs.push(input);
            }
            Err(why) => problems.push(format!("--arg {}={}: {why}", parameter.name, text::one_line(spec))),
        }
    }
    if problems.is_empty() {
        return Ok(inputs);
    }
    let row = |(parameter, element): &(Parameter, DataType)| {
        let example = format!("--arg {}={}", parameter.name, example(parameter, element, work_items));
        vec![String::new(), declaration(parameter), example]
    };
    Err(Usage(format!(
        "the arguments do not fit the kernel:\n{}\nIt takes these, each shown with an example:\n{}\n\
         Give a buffer that the kernel fills as out:SIZE. `clmembench tune --help` lists the other forms.",
        problems.iter().map(|problem| text::wrap("  - ", problem)).join("\n"),
        text::table(&parameters.iter().map(row).collect::<Vec<_>>()),
    )))
}

/// The position of the name that the user typed. An exact match wins, since C names may differ only in case.
pub fn position(what: &str, typed: &str, names: &[impl AsRef<str>]) -> Result<usize, String> {
    let exact = names.iter().position(|name| name.as_ref() == typed.trim());
    exact.map_or_else(|| names::find(what, typed, names.iter().map(AsRef::as_ref).zip(0..)), Ok)
}

fn assignment<'a>(argument: &'a str, names: &[&str]) -> Result<(usize, &'a str), String> {
    let (name, spec) = argument.split_once('=').ok_or("write it as NAME=SPEC")?;
    Ok((position("argument", name, names)?, spec))
}

fn example(parameter: &Parameter, element: &DataType, work_items: u64) -> String {
    let size = |count: u64| Bytes(count.saturating_mul(element.bytes as u64)).compact();
    match parameter.qualifiers.space {
        AddressSpace::Local => format!("local:{}", size(256)),
        _ if element.fields.is_empty() => "@FILE".into(),
        AddressSpace::Private if element.fields.len() > 16 => "1".into(),
        AddressSpace::Private => vec!["1"; element.fields.len()].join(","),
        AddressSpace::Constant => format!("random:{}", size(256)),
        AddressSpace::Global => format!("random:{}", size(work_items)),
    }
}

/// `room` is what this buffer and the later ones may take in all.
fn input(
    parameter: &Parameter,
    element: &DataType,
    spec: Spec,
    device: &Device,
    room: Bytes,
) -> Result<Input, String> {
    let length = |size| buffer_length(size, element, device, room);
    let buffer = |data| Content::Buffer { data, is_out: false };
    let value = |bytes| Content::Argument(Argument::Value(bytes));
    let (content, summary) = match (parameter.qualifiers.space, spec) {
        (AddressSpace::Private, Spec::Value(typed)) => (value(element.value(&typed)?), typed),
        (AddressSpace::Private, Spec::File(path)) => {
            let bytes = read_at_most(&path, Bytes(element.bytes as u64))?;
            if bytes.len() < element.bytes {
                return Err(format!("the file has {} bytes, and the type {}", bytes.len(), element.bytes));
            }
            (value(bytes), "from a file".into())
        }
        (AddressSpace::Private, _) => return Err("it is a value and not a buffer".into()),
        (AddressSpace::Local, Spec::Local(size)) => {
            (Content::Argument(Argument::Local(size)), size.to_string())
        }
        (AddressSpace::Local, _) => return Err("it is __local memory, which takes local:SIZE".into()),
        (_, Spec::Value(_) | Spec::Local(_)) => {
            return Err("it is a buffer, which takes random:SIZE, zero:SIZE, @FILE or out:SIZE".into());
        }
        (_, Spec::Out(_)) if parameter.qualifiers.is_const => {
            return Err("the kernel declares that it only reads this buffer".into());
        }
        (_, Spec::Out(size)) => (
            Content::Buffer { data: vec![OUT_BYTE; length(size)?], is_out: true },
            format!("{size} of output"),
        ),
        (_, Spec::Zero(size)) => (buffer(vec![0; length(size)?]), format!("{size} of zeros")),
        (_, Spec::Random(size, bounds)) => {
            let seed = text::fingerprint(parameter.name.bytes());
            let data = element.random(length(size)? / element.bytes, bounds.as_ref(), seed)?;
            let range = bounds.map(|bounds| format!(" in {bounds}")).unwrap_or_default();
            (buffer(data), format!("{size}, random{range}"))
        }
        (_, Spec::File(path)) => {
            let data = read_at_most(&path, device.max_allocation_bytes)?;
            let size = Bytes(length(Bytes(data.len() as u64))? as u64);
            (buffer(data), format!("{size} from a file"))
        }
    };
    Ok(Input { parameter: parameter.clone(), element: element.clone(), content, summary })
}

fn buffer_length(size: Bytes, element: &DataType, device: &Device, room: Bytes) -> Result<usize, String> {
    let (largest, memory) = (device.max_allocation_bytes.rounded(), device.memory_bytes.rounded());
    if size.0 == 0 {
        Err("it is empty".into())
    } else if !size.0.is_multiple_of(element.bytes as u64) {
        Err(format!("{size} is not a whole number of elements of {} B; sizes count bytes", element.bytes))
    } else if size > device.max_allocation_bytes {
        Err(format!("{size} is over the device's largest allocation of {largest}"))
    } else if size > room {
        Err(format!(
            "{COPIES_ON_DEVICE} copies of every buffer must fit in the device's {memory}; tune a smaller problem"
        ))
    } else {
        usize::try_from(size.0).map_err(|_| format!("{size} is too large for this host"))
    }
}
