//! Matches each `--arg` with a parameter of the kernel, and makes its data.

use super::file::{Assignment, LaunchFile};
use super::generated::{generate, seed};
use super::inputs::{Content, Data, Input, declaration, image_kind, is_sampler, is_untyped};
use super::params::{Defines, local_size};
use super::spec::Spec;
use super::{data_files, images};
use base::units::Bytes;
use base::{Usage, names, text};
use device::driver::{Access, Argument, ImageKind, Parameter};
use device::engine::host::free_host_bytes;
use itertools::Itertools;
use model::data_type::DataType;
use model::device::Device;
use model::qualifiers::{AddressSpace, written_name};

/// The most copies of one buffer on the device. One that is read has a read-write copy, two read-only ones, and one that
/// those are filled from. One that is written has what it is restored to and what it is compared with.
const COPIES_ON_DEVICE: u64 = 4;
/// The host holds the data and the original's output, for two sets of inputs.
const COPIES_ON_HOST: u64 = 4;

/// One input for each parameter, or an error that lists every problem and every parameter.
pub fn bind(
    described: &LaunchFile,
    parameters: &[(Parameter, DataType)],
    device: &Device,
    work_items: u64,
    defines: &Defines,
) -> Result<Vec<Input>, Usage> {
    let names: Vec<&str> = parameters.iter().map(|(parameter, _)| parameter.name.as_str()).collect();
    let mut problems = Vec::new();
    let mut specs = vec![None; parameters.len()];
    for Assignment { name, holds, .. } in &described.arguments {
        match names::position("argument", name, &names) {
            _ if holds.is_empty() => {
                problems.push(format!("--arg {}: write it as NAME=SPEC", text::one_line(name)))
            }
            Ok(index) if specs[index].is_none() => specs[index] = Some(holds.as_str()),
            Ok(index) => problems.push(format!("`{}` is given twice", names[index])),
            Err(why) => problems.push(format!("--arg {}: {why}", text::one_line(&format!("{name}={holds}")))),
        }
    }
    let mut inputs = Vec::new();
    let mut maker = Maker {
        device,
        defines,
        names: &names,
        room: room(device, free_host_bytes()),
        pads: described.capture.is_some(),
    };
    for ((parameter, element), spec) in parameters.iter().zip(specs) {
        let Some(spec) = spec else {
            problems.push(format!("`{}` has no --arg", parameter.name));
            continue;
        };
        match spec.parse().and_then(|spec| maker.input(parameter, element, spec)) {
            Ok(input) => inputs.push(Input { typed: spec.trim().into(), ..input }),
            Err(why) => problems.push(format!("--arg {}={}: {why}", parameter.name, text::one_line(spec))),
        }
    }
    for input in inputs.iter().filter(|_| inputs.len() == parameters.len()) {
        let Content::Same(first, offset) = input.content else { continue };
        let problem = match &inputs[first].content {
            Content::Memory { image: None, data } if offset >= data.size() => {
                "that buffer ends before the offset"
            }
            Content::Memory { image: None, .. } => continue,
            _ => "that argument has no buffer of its own",
        };
        problems.push(format!("--arg {}={}: {problem}", input.name(), input.typed));
    }
    if problems.is_empty() {
        return Ok(inputs);
    }
    let row = |(parameter, element): &(Parameter, DataType)| {
        let example = format!("--arg {}={}", parameter.name, example(parameter, element, work_items));
        vec![String::new(), declaration(parameter), example]
    };
    Err(Usage(format!(
        "the arguments do not fit the kernel:\n{}\nIt takes these. The sizes and values are only examples, so put in your own:\n{}\n\
         Give a buffer that the kernel fills as out:SIZE. `clmembench tune --help` lists the other forms.",
        problems.iter().map(|problem| text::wrap("  - ", problem)).join("\n"),
        text::table(&parameters.iter().map(row).collect::<Vec<_>>()),
    )))
}

fn example(parameter: &Parameter, element: &DataType, work_items: u64) -> String {
    let size = |count: u64| Bytes(count.saturating_mul(element.bytes as u64)).compact();
    match parameter.qualifiers.space {
        _ if is_sampler(parameter) => "sampler:clamp-to-edge:nearest".into(),
        _ if let Some(kind) = image_kind(parameter) => {
            format!("image:{}:rgba:float", ["256"; 3][..kind.dimensions()].join("x"))
        }
        AddressSpace::Local => format!("local:{}", size(256)),
        _ if element.fields.is_empty() => "@FILE".into(),
        AddressSpace::Private if element.fields.len() > 16 => "1".into(),
        AddressSpace::Private => vec!["1"; element.fields.len()].join(","),
        AddressSpace::Constant => format!("random:{}", size(256)),
        AddressSpace::Global => format!("random:{}", size(work_items)),
    }
}

/// What all buffers together may take, so that their copies fit.
fn room(device: &Device, free_host: Bytes) -> Bytes {
    let on_host = COPIES_ON_HOST + if device.shares_host_memory { COPIES_ON_DEVICE } else { 0 };
    Bytes((device.memory_bytes.0 / COPIES_ON_DEVICE).min(free_host.0 / on_host))
}

struct Maker<'a> {
    device: &'a Device,
    defines: &'a Defines,
    names: &'a [&'a str],
    /// What the buffers still to come may take in all.
    room: Bytes,
    /// Whether a file's last element is filled up with zeros. A program's buffer may have any size.
    pads: bool,
}

impl Maker<'_> {
    fn input(&mut self, parameter: &Parameter, element: &DataType, spec: Spec) -> Result<Input, String> {
        let passed = |argument, summary: &str| (Content::Argument(argument), summary.to_owned());
        let (content, summary) = match (parameter.qualifiers.space, &spec) {
            _ if let Some(kind) = image_kind(parameter) => return self.image(parameter, kind, &spec),
            (_, Spec::Sampler(typed) | Spec::Value(typed)) if is_sampler(parameter) => passed(
                Argument::Sampler(images::sampler(typed)?),
                if typed.is_empty() { "the default modes" } else { typed },
            ),
            _ if is_sampler(parameter) => return Err("it is a sampler, which takes sampler:MODE:MODE".into()),
            // A driver may give a sampler's type by the name of a typedef.
            (AddressSpace::Private, Spec::Sampler(typed)) if element.fields.is_empty() => {
                passed(Argument::Sampler(images::sampler(typed)?), typed)
            }
            (AddressSpace::Private, Spec::Value(typed)) => {
                passed(Argument::Value(element.value(typed)?), typed)
            }
            (AddressSpace::Private, Spec::File(path)) => passed(
                whole_value(data_files::read(path, element, Bytes::mib(1))?.0, element, "the file")?,
                "from a file",
            ),
            (AddressSpace::Private, Spec::Raw(bytes)) => {
                let value = whole_value(bytes.clone(), element, "it")?;
                let shown =
                    element.as_typed(bytes).unwrap_or_else(|| format!("the bytes {}", hex::encode(bytes)));
                passed(value, &text::shorten(&shown, 60))
            }
            (AddressSpace::Private, _) => return Err("it is a value and not a buffer".into()),
            (AddressSpace::Local, Spec::Local(typed)) => {
                let size = local_size(typed, self.defines)?;
                passed(Argument::Local(size), &size.to_string())
            }
            (AddressSpace::Local, _) => return Err("it is __local memory, which takes local:SIZE".into()),
            (_, Spec::Null) => passed(Argument::Null, "null"),
            (_, Spec::Same(name, offset)) => {
                let from = if offset.0 == 0 { String::new() } else { format!(", from {offset} on") };
                (
                    Content::Same(names::position("argument", written_name(name), self.names)?, *offset),
                    format!("the buffer of {name}{from}"),
                )
            }
            (_, Spec::Out(_)) if parameter.qualifiers.is_const => {
                return Err("the kernel declares that it only reads this buffer".into());
            }
            _ => {
                // Behind a pointer to bytes, a file may hold the floats or their bytes.
                let of_bytes = is_untyped(parameter) && matches!(spec, Spec::File(_)) && !self.pads;
                let byte = DataType::built_in("uchar").ok().filter(|_| of_bytes);
                let as_bytes = byte.and_then(|byte| self.data(&parameter.name, &byte, &spec).ok());
                let (data, summary) =
                    as_bytes.map_or_else(|| self.data(&parameter.name, element, &spec), Ok)?;
                (Content::Memory { data, image: None }, summary)
            }
        };
        Ok(Input { spec, ..Input::new(parameter.clone(), element.clone(), content, summary) })
    }

    fn image(&mut self, parameter: &Parameter, kind: ImageKind, spec: &Spec) -> Result<Input, String> {
        let Spec::Image(typed) = spec else {
            return Err("it is an image, which takes image:WxH:ORDER:TYPE".into());
        };
        let (layout, texel, spec) = images::image(typed, kind, parameter.access.unwrap_or(Access::ReadOnly))?;
        let (data, summary) = self.data(&parameter.name, &texel, &spec)?;
        let needed = Bytes(layout.size.iter().product::<u64>() * texel.bytes as u64);
        if data.size() != needed {
            return Err(format!("the file holds {}, and the image {needed}", data.size()));
        }
        let summary = format!("{}, {summary}", typed.split(':').take(3).join(" "));
        Ok(Input {
            spec,
            ..Input::new(parameter.clone(), texel, Content::Memory { data, image: Some(layout) }, summary)
        })
    }

    fn data(&mut self, name: &str, element: &DataType, spec: &Spec) -> Result<(Data, String), String> {
        let (size, words) = match spec {
            Spec::File(path) => {
                let (mut bytes, form) = data_files::read(path, element, self.device.max_allocation_bytes)?;
                if self.pads {
                    bytes.resize(bytes.len().next_multiple_of(element.bytes), 0);
                }
                let data = Data::new(bytes);
                self.take(data.size(), element)?;
                let summary = format!("{} from {form}", data.size());
                return Ok((data, summary));
            }
            Spec::Out(size) => (size, " of output".into()),
            Spec::Zero(size) => (size, " of zeros".into()),
            Spec::Iota(size) => (size, ", counting from 0".into()),
            Spec::Permutation(size) => (size, ", a permutation".into()),
            Spec::Random(size, None) => (size, ", random".into()),
            Spec::Random(size, Some(bounds)) => (size, format!(", random in {bounds}")),
            _ => return Err("it is a buffer, which takes random:SIZE, zero:SIZE, @FILE or out:SIZE".into()),
        };
        self.take(*size, element)?;
        Ok((Data::new(generate(spec, element, seed(name))?), format!("{size}{words}")))
    }

    fn take(&mut self, size: Bytes, element: &DataType) -> Result<(), String> {
        Err(if size.0 == 0 {
            "it is empty".into()
        } else if !size.0.is_multiple_of(element.bytes as u64) {
            format!("{size} is not a whole number of elements of {} B; sizes count bytes", element.bytes)
        } else if size > self.device.max_allocation_bytes {
            format!(
                "{size} is over the device's largest allocation of {}",
                self.device.max_allocation_bytes.rounded()
            )
        } else if size > self.room {
            format!(
                "there is memory for only {} more, since the device and the host each hold up to {COPIES_ON_DEVICE} \
                 copies of every buffer; tune a smaller problem",
                self.room.rounded()
            )
        } else {
            self.room.0 -= size.0;
            return Ok(());
        })
    }
}

fn whole_value(bytes: Vec<u8>, element: &DataType, what: &str) -> Result<Argument, String> {
    match bytes.len() {
        length if length == element.bytes => Ok(Argument::Value(bytes)),
        length => Err(format!("{what} has {length} bytes, and the type {}", element.bytes)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fixtures::{simulated_cpu, simulated_gpu};

    #[test]
    fn a_cpus_buffers_share_the_hosts_memory_with_the_hosts_copies() {
        assert_eq!(room(&simulated_cpu(), Bytes::gib(1)), Bytes::mib(128));
        assert_eq!(room(&simulated_gpu(), Bytes::gib(1)), Bytes::mib(256));
    }
}
