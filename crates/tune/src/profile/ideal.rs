//! Makes a stand-in: a kernel that does the same arithmetic without some problem, and whose output is wrong.
//!
//! An ideal access goes to the element of its own work-item, plus its real address masked by a zero that the compiler
//! cannot see. A load that is repeated is not made at all: its address stands in for its value.

use super::counting::Row;
use super::instrument::added_input;
use super::program::Program;
use super::subject::Subject;
use crate::launch::{Content, Data, Launch};
use base::units::{Bytes, floor_power_of_two};
use device::driver::Argument;
use itertools::Itertools;
use model::gpu::Gpu;
use model::profile::{MemoryOperation, Problem, Space};
use source::syntax::{AccessSite, Field, Target};
use std::collections::BTreeSet;

/// Takes the place of a variable that is too small to give each work-item an element.
const SPARE: Bytes = Bytes::mib(8);
const LOCAL_SPARE: Bytes = Bytes(512);
/// The largest of OpenCL's own types takes this much.
const LARGEST_VALUE: Bytes = Bytes(128);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ideal {
    /// Adjacent elements of this region, which has so many bytes.
    Adjacent(usize, u64),
    /// The same bytes of the region in another order, which deals its pieces out to so many channels as padding would.
    Dealt {
        region: usize,
        bytes: u64,
        channels: u64,
        interleave: u64,
    },
    /// The region is cut down from `bytes` to a `window`, and addresses wrap round that.
    Wrapped {
        region: usize,
        bytes: u64,
        window: u64,
    },
    /// One private variable takes the place of an array.
    InRegister,
    InSpare,
    InLocalSpare,
    NotMade,
    /// All the kernel's pointers become `restrict`, so that the compiler can keep a running value in a register.
    Unaliased,
}

impl Ideal {
    /// `region_bytes` is the size of the row's variable.
    pub fn of(
        problem: Problem,
        row: &Row,
        site: &AccessSite,
        region_bytes: Option<u64>,
        gpu: &Gpu,
    ) -> Option<Self> {
        site.space?;
        match (problem, row.space) {
            (Problem::Scratch, _) => (row.counts.size <= LARGEST_VALUE).then_some(Self::InRegister),
            (Problem::Reloaded, _) => Some(Self::Unaliased),
            (Problem::Repeated, _) => (site.operations == [MemoryOperation::Load]).then_some(Self::NotMade),
            (Problem::HotAtomic, Space::Local) => Some(Self::InLocalSpare),
            (Problem::HotAtomic | Problem::OneAddress, _) => Some(Self::InSpare),
            (Problem::ChannelConflict, _) => {
                gpu.channels.zip(row.region).zip(region_bytes).map(|((own, region), bytes)| Self::Dealt {
                    region,
                    bytes,
                    channels: own.count.next_power_of_two(),
                    interleave: own.interleave.0,
                })
            }
            // There the ideal is one address for all.
            _ if row.is_serial_table => Some(Self::Adjacent(row.region?, 0)),
            _ => Some(Self::Adjacent(row.region?, region_bytes?)),
        }
    }

    fn region(self) -> Option<usize> {
        match self {
            Self::Adjacent(region, _) | Self::Dealt { region, .. } | Self::Wrapped { region, .. } => {
                Some(region)
            }
            _ => None,
        }
    }
}

/// How a stand-in differs from the kernel.
#[derive(Default)]
pub struct Changes<'a> {
    pub accesses: Vec<(&'a Row, Ideal)>,
    /// A work-item makes no more loop iterations than this.
    pub most_iterations: Option<u32>,
    /// The work-groups of dimension 0 repeat after so many.
    pub period: Option<u64>,
}

/// Has the work-item functions answer as for a launch with so many work-groups in dimension 0.
fn repeating(groups: u64) -> String {
    let group = format!("(uint)get_group_id(0) % {groups}u");
    let answers = [
        ("get_group_id", group.clone()),
        ("get_num_groups", groups.to_string()),
        ("get_global_size", format!("{groups} * get_local_size(0)")),
        ("get_global_id", format!("get_global_offset(0) + {group} * get_local_size(0) + get_local_id(0)")),
    ];
    let functions = answers.iter().map(|(name, first)| {
        format!("size_t clm_{name}(uint dimension) {{ return dimension ? {name}(dimension) : {first}; }}\n")
    });
    functions.chain(answers.iter().map(|(name, _)| format!("#define {name} clm_{name}\n"))).collect()
}

/// Declares an array with room for the window, and for an access that starts at its end.
fn cut_down(program: &mut Program, subject: &Subject, region: usize, bytes: u64, window: u64) {
    let rows = subject.regions[region]
        .variable
        .dimensions()
        .first()
        .and_then(|brackets| brackets.field(Field::Size));
    if let Some(rows) = rows {
        let fewer =
            format!("(({}) * {}ul + {bytes} - 1) / {bytes}", program.copy(rows), window + LARGEST_VALUE.0);
        program.replace(rows, fewer);
    }
}

pub fn launch(subject: &Subject, changes: &Changes) -> Launch {
    thread_local!(static SPARE_DATA: Data = Data::new(vec![0; SPARE.0 as usize]));
    let mut program = Program::new(subject, false);
    let ideals: BTreeSet<_> = changes.accesses.iter().map(|&(_, ideal)| ideal).collect();
    let mut members =
        "uint zero, lane, item, iterations; __global char *spare; __local char *local_spare;".to_owned();
    let mut start = "clm_->zero = clm_zero; clm_->spare = clm_spare;
        clm_->lane = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
        clm_->item = clm_->lane + get_local_size(0) * get_local_size(1) * get_local_size(2)
            * (get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2)));"
        .to_owned();
    if ideals.contains(&Ideal::InLocalSpare) {
        start += &format!(
            "__local ulong clm_words[{}]; clm_->local_spare = (__local char *)clm_words;",
            LOCAL_SPARE.0 / 8
        );
    }
    if ideals.contains(&Ideal::InRegister) {
        members +=
            &format!("uint cell[{}] __attribute__((aligned({})));", LARGEST_VALUE.0 / 4, LARGEST_VALUE.0);
        start.extend((0..LARGEST_VALUE.0 / 4).map(|word| format!("clm_->cell[{word}] = clm_zero;")));
    }
    if let Some(most) = changes.most_iterations {
        start += &format!("clm_->iterations = {most}u | clm_zero;");
        program.limit_loops();
    }
    program.start_kernel("__global char *clm_spare, uint clm_zero", &start);
    if ideals.contains(&Ideal::Unaliased) {
        let pointers = subject.syntax.kernel().parameters().into_iter().filter(|each| each.has_star());
        pointers.for_each(|each| program.wrap(each.name_node().tokens(), "restrict ".into(), String::new()));
    }
    for number in ideals.iter().filter_map(|ideal| ideal.region()).unique() {
        let region = &subject.regions[number];
        let address = if region.bytes.is_some() { "" } else { "&" };
        members += &format!("__{} char *region{number};", region.space);
        let assignment =
            format!("clm_->region{number} = (__{} char *){address}{};", region.space, region.variable.name());
        program.after_declaration(region.variable, &assignment);
    }
    let by_site = changes
        .accesses
        .iter()
        .copied()
        .filter(|&(_, ideal)| ideal != Ideal::Unaliased)
        .into_group_map_by(|(row, _)| row.site);
    for (site, changes) in by_site.into_iter().sorted_by_key(|&(site, _)| site) {
        let site = &subject.sites[site];
        let (unmade, moved): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|&(_, ideal)| ideal == Ideal::NotMade);
        if !unmade.is_empty() {
            let is_chosen =
                unmade.iter().map(|(row, _)| format!("clm_caller == {}", row.caller)).join(" || ");
            program.wrap(
                site.node.tokens(),
                format!("({is_chosen} ? {} : ", made_up_value(&program, site)),
                ")".into(),
            );
        }
        if !moved.is_empty() {
            redirect(&mut program, site, &moved);
        }
    }
    let mut smaller_arguments = Vec::new();
    for ideal in &ideals {
        let &Ideal::Wrapped { region, bytes, window } = ideal else { continue };
        match subject.regions[region].variable.parameter_index() {
            Some(input) => smaller_arguments.push((input, Bytes(window + LARGEST_VALUE.0))),
            None => cut_down(&mut program, subject, region, bytes, window),
        }
    }
    let added = vec![
        added_input("clm_spare", Content::Memory { data: SPARE_DATA.with(Data::clone), image: None }),
        added_input("clm_zero", Content::Argument(Argument::uint(0))),
    ];
    let prelude = changes.period.map(repeating).unwrap_or_default();
    let mut launch = program.launch(&format!("{prelude}typedef struct {{ {members} }} clm_state;"), added);
    for (input, size) in smaller_arguments {
        launch.inputs[input].content = Content::Argument(Argument::Local(size));
    }
    launch
}

/// An expression for where an access goes instead of to `clm_at`.
fn address(site: &AccessSite, row: &Row, ideal: Ideal) -> String {
    let (base, bytes) = match ideal {
        Ideal::InRegister => return "clm_->cell".into(),
        Ideal::Adjacent(region, bytes)
        | Ideal::Dealt { region, bytes, .. }
        | Ideal::Wrapped { region, bytes, .. } => (format!("clm_->region{region}"), bytes),
        Ideal::InLocalSpare => ("clm_->local_spare".into(), LOCAL_SPARE.0),
        _ => ("clm_->spare".into(), SPARE.0),
    };
    // On NVIDIA's driver, the bits of a `__local` address cost far more than an offset does.
    let real = match ideal.region() {
        Some(_) => format!("((__{} char *)clm_at - {base})", row.space),
        None => "(size_t)clm_at".into(),
    };
    let offset = match ideal {
        Ideal::Wrapped { window, .. } => format!("(uint){real} & {}u", window - 1),
        Ideal::Dealt { channels, interleave, .. } => {
            let block = channels * interleave;
            let turn = format!(
                "((uint)({real} / {block}u) * 0x9e3779b1u >> 16 & {}u) * {interleave}u",
                channels - 1
            );
            // The last whole block stays as it is, since an access may reach past the end of its piece.
            format!("{real} ^ ({real} < {}l ? {turn} : 0)", (bytes / block).saturating_sub(1) * block)
        }
        _ => {
            let id = if row.space == Space::Local { "lane" } else { "item" };
            let size = match site.target {
                Target::Elements { width, step, .. } => {
                    row.counts.size.0 / u64::from(width) * u64::from(step)
                }
                _ => row.counts.size.0,
            };
            let mask = floor_power_of_two((bytes / size).max(1)) - 1;
            format!("(clm_->{id} & {mask}u) * {size}u | ((uint){real} & clm_->zero)")
        }
    };
    format!("{base} + ({offset})")
}

fn redirect(program: &mut Program, site: &AccessSite, changes: &[(&Row, Ideal)]) {
    let statement = |&(row, ideal): &(&Row, Ideal)| {
        format!(
            "if (clm_caller == {}) clm_at = (__typeof__(clm_at))({});",
            row.caller,
            address(site, row, ideal)
        )
    };
    let statements: String = changes.iter().map(statement).collect();
    match (site.target, site.space) {
        // Adjacent components are not adjacent vectors, so the component is reached as a number.
        (Target::Component { vector, index }, Some(space)) => {
            let number = format!("__{space} __typeof__(((void)0, {})) *", program.copy(site.node));
            let start = format!("(*({{ {number}clm_at = ({number})&(");
            program.wrap(vector.tokens(), start, format!(") + {index}; {statements} clm_at; }}))"));
            program.remove(site.node.tokens().end - 2..site.node.tokens().end);
        }
        _ => program.intercept(site, &statements),
    }
}

fn made_up_value(program: &Program, site: &AccessSite) -> String {
    let address = match site.target {
        Target::Elements { offset, pointer, step, .. } => {
            format!("({}) + {step} * ({})", program.copy(pointer), program.copy(offset))
        }
        Target::Pointer(pointer) => program.copy(pointer),
        Target::Component { vector, .. } => format!("&({})", program.copy(vector)),
        Target::Object | Target::Texel { .. } => format!("&({})", program.copy(site.node)),
    };
    format!(
        "({{ typedef __typeof__(((void)0, {})) clm_type;
            union {{ clm_type value; uint words[(sizeof(clm_type) + 3) / 4]; }} clm_made;
            uint clm_bits = (size_t)({address});
            _Pragma(\"unroll\") for (uint clm_word = 0; clm_word < sizeof(clm_made.words) / 4; clm_word++)
                clm_made.words[clm_word] = clm_bits + clm_word;
            clm_made.value; }})",
        program.copy(site.node)
    )
}
