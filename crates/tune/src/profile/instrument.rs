//! Makes the kernel that records its own accesses, with `kernels/trace.cl`.

use super::census::{BINS, PLACE_BITS};
use super::program::Program;
use super::sample::MOST_SURVEYED;
use super::subject::Subject;
use crate::launch::{Content, Input, Launch};
use base::units::Bytes;
use device::driver::{Argument, Parameter};
use itertools::Itertools;
use model::data_type::DataType;
use model::profile::{MemoryOperation, Space};
use model::qualifiers::{AddressSpace, Qualifiers};
use source::syntax::{AccessSite, Target};
use std::ops::Range;

/// The map of bytes that are read may be this large, and so may that of bytes that are written.
const LARGEST_MAP: Bytes = Bytes::mib(16);

/// What a launch of the instrumented kernel is for.
#[derive(Clone, Copy)]
pub enum Pass {
    Census,
    Survey,
    Trace,
}

/// What is left out so that a long launch is traced in good time.
#[derive(Clone, Copy)]
pub struct Savings {
    pub skips_marks: bool,
    /// After the census, only the sampled work-groups run.
    pub skips_groups: bool,
}

/// Positions in the buffer `control`, in words. The host sets those before `sizes`.
pub struct Control {
    pub sites: usize,
    pub variables: usize,
    pub masks: usize,
    pub sizes: usize,
    /// Each access has a work-group here that makes it.
    pub witnesses: usize,
    pub counts: usize,
    pub ranges: usize,
    pub words: usize,
}

impl Control {
    pub const PASS: usize = 0;
    /// A trace has room for so many events, and a survey for so many work-items in each group.
    pub const CAPACITY: usize = 1;
    pub const CURSOR: usize = 2;
    pub const GROUP_SIZE: usize = 3;
    pub const GROUPS: usize = 6;

    pub fn of(subject: &Subject) -> Self {
        let sites = subject.sites.len();
        let variables = subject.regions.len();
        let masks = Self::GROUPS + MOST_SURVEYED;
        let sizes = masks + sites;
        let witnesses = sizes + sites;
        let counts = witnesses + sites;
        let ranges = counts + MOST_SURVEYED * sites;
        Self {
            sites,
            variables,
            masks,
            sizes,
            witnesses,
            counts,
            ranges,
            words: ranges + 4 * MOST_SURVEYED * variables,
        }
    }
}

/// How the buffers' bytes are laid out in the maps of those that are touched.
pub struct TouchMap {
    /// The bytes for each bit.
    pub grain: u64,
    pub buffers: Vec<(usize, Range<usize>)>,
    pub words: usize,
}

impl TouchMap {
    pub fn of(launch: &Launch) -> Self {
        let sizes = launch.memories().filter(|&(input, _)| launch.inputs[input].is_buffer());
        let sizes = sizes.map(|(input, data)| (input, data.size().0)).collect_vec();
        let total: u64 = sizes.iter().map(|(_, bytes)| bytes).sum();
        let grain = total.div_ceil(8 * LARGEST_MAP.0).next_power_of_two();
        let mut map = Self { grain, buffers: Vec::new(), words: 0 };
        for (input, bytes) in sizes {
            let end = map.words + bytes.div_ceil(32 * grain) as usize;
            map.buffers.push((input, map.words..end));
            map.words = end;
        }
        map
    }

    fn position(&self, input: usize) -> Option<usize> {
        self.buffers.iter().position(|&(each, _)| each == input)
    }
}

/// Its last three inputs are `control`, `events` and `touched`, and are still null.
pub fn instrumented(subject: &Subject, control: &Control, map: &TouchMap, savings: Savings) -> Launch {
    let mut program = Program::new(subject, true);
    let inputs = &subject.launch.inputs;
    let mut start = "clm_start(clm_, clm_control, clm_events, clm_touched);".to_owned();
    if savings.skips_groups {
        start += "if (clm_->pass != CLM_CENSUS && clm_->slot == CLM_NO_SLOT) return;";
    }
    for (at, (input, _)) in map.buffers.iter().enumerate() {
        start += &format!("clm_->starts[{at}] = (size_t){};", inputs[*input].name());
    }
    program.start_kernel(
        "__global uint *clm_control, __global uint *clm_events, __global uint *clm_touched",
        &start,
    );
    program.end_kernel("clm_finish(clm_);");
    for (number, region) in subject.regions.iter().enumerate() {
        let name = region.variable.name();
        let range =
            region.bytes.map_or(format!("&{name}, sizeof({name})"), |bytes| format!("{name}, {bytes}ul"));
        program.after_declaration(region.variable, &format!("clm_declare(clm_, {number}, (size_t){range});"));
    }
    for (number, site) in subject.sites.iter().enumerate() {
        let size = program.size(site);
        let address = match site.target {
            Target::Texel { .. } => "clm_texel(clm_at)".into(),
            Target::Component { index, .. } => format!("(size_t)clm_at + {index} * clm_size"),
            _ => "(size_t)clm_at".into(),
        };
        let turn = program.turn(site.node);
        let note = format!(
            "uint clm_size = {size}; clm_note(clm_, {number}, clm_caller, {turn}, {address}, clm_size);"
        );
        let marks = if savings.skips_marks { String::new() } else { touches(subject, site, map, &address) };
        program.intercept(site, &(note + &marks));
    }
    let added = ["clm_control", "clm_events", "clm_touched"]
        .map(|name| added_input(name, Content::Argument(Argument::Null)));
    program.launch(&prelude(subject.launch, control, map), added.into())
}

fn touches(subject: &Subject, site: &AccessSite, map: &TouchMap, address: &str) -> String {
    let region = site.roots.only().and_then(|root| subject.region_of(root));
    let buffer = region.and_then(|region| map.position(subject.regions[region].buffer?));
    let buffer = match (buffer, site.space) {
        (Some(buffer), _) => buffer.to_string(),
        (None, Some(Space::Global | Space::Constant) | None) if site.roots.only().is_none() => {
            "CLM_ANY_BUFFER".into()
        }
        _ => return String::new(),
    };
    let touch = |&operation| {
        format!(
            "clm_touch(clm_, {buffer}, {address}, clm_size, {});",
            u8::from(operation != MemoryOperation::Load)
        )
    };
    site.operations.iter().map(touch).collect()
}

fn prelude(launch: &Launch, control: &Control, map: &TouchMap) -> String {
    let numbers = [
        ("PASS", Control::PASS),
        ("CENSUS", Pass::Census as usize),
        ("SURVEY", Pass::Survey as usize),
        ("BINS", BINS),
        ("PLACE_BITS", PLACE_BITS as usize),
        ("WITNESSES", control.witnesses),
        ("CAPACITY", Control::CAPACITY),
        ("CURSOR", Control::CURSOR),
        ("GROUP_SIZE", Control::GROUP_SIZE),
        ("GROUPS", Control::GROUPS),
        ("SLOTS", MOST_SURVEYED),
        ("SITES", control.sites),
        ("VARIABLES", control.variables),
        ("MASKS", control.masks),
        ("SIZES", control.sizes),
        ("COUNTS", control.counts),
        ("RANGES", control.ranges),
        ("BUFFERS", map.buffers.len().max(1)),
        ("GRAIN", map.grain as usize),
        ("MAP_WORDS", map.words),
    ];
    let defines: String =
        numbers.iter().map(|(name, value)| format!("#define CLM_{name} {value}u\n")).collect();
    let mut tries = map.buffers.iter().enumerate().map(|(at, (input, words))| {
        format!(
            "CLM_TRY({at}, {}ul, {}ul)",
            launch.inputs[*input].bytes().0,
            32 * map.grain * words.start as u64
        )
    });
    let runtime = include_str!("../../kernels/trace.cl");
    format!("{defines}#define CLM_TRY_EACH_BUFFER {}\n{runtime}", tries.join(" "))
}

/// Makes the input for a parameter of ours. The driver is never asked about it.
pub fn added_input(name: &str, content: Content) -> Input {
    let qualifiers =
        Qualifiers { space: AddressSpace::Global, is_const: false, is_restrict: false, is_volatile: false };
    let parameter = Parameter { name: name.into(), type_name: "uchar*".into(), qualifiers, access: None };
    let input = Input::new(parameter, DataType::opaque(1), content, String::new());
    Input { may_be_read: false, may_be_written: false, ..input }
}
