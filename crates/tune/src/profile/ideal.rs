//! Makes a kernel in which some accesses are ideal. It does the same arithmetic, and its output is wrong.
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
use model::profile::{MemoryOperation, Problem, Space};
use source::syntax::{AccessSite, Target};
use std::collections::BTreeSet;

/// Takes the place of a variable that is too small to give each work-item an element.
const SPARE: Bytes = Bytes::mib(8);
const LOCAL_SPARE: Bytes = Bytes(512);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ideal {
    /// Adjacent elements of this region, which has so many bytes.
    Adjacent(usize, u64),
    InSpare,
    InLocalSpare,
    NotMade,
    /// All the kernel's pointers become `restrict`, so that the compiler can keep a running value in a register.
    Unaliased,
}

impl Ideal {
    /// `region_bytes` is the size of the row's variable.
    pub fn of(problem: Problem, row: &Row, site: &AccessSite, region_bytes: Option<u64>) -> Option<Self> {
        site.space?;
        match (problem, row.space) {
            (Problem::Scratch, _) => None,
            (Problem::Repeated, _) if site.operations == [MemoryOperation::Load] => Some(Self::NotMade),
            (Problem::Repeated, _) => (row.counts.users_per_element == 1.0).then_some(Self::Unaliased),
            (Problem::HotAtomic, Space::Local) => Some(Self::InLocalSpare),
            (Problem::HotAtomic | Problem::OneAddress, _) => Some(Self::InSpare),
            // In constant memory, the ideal is one address for all.
            (_, Space::Constant) => Some(Self::Adjacent(row.region?, 0)),
            _ => Some(Self::Adjacent(row.region?, region_bytes?)),
        }
    }
}

pub fn spare() -> Data {
    Data::new(vec![0; SPARE.0 as usize])
}

pub fn launch(subject: &Subject, changes: &[(&Row, Ideal)], spare: &Data) -> Launch {
    let mut program = Program::new(subject, false);
    let ideals: BTreeSet<_> = changes.iter().map(|&(_, ideal)| ideal).collect();
    let mut members = "uint zero, lane, item; __global char *spare; __local char *local_spare;".to_owned();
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
    program.start_kernel("__global char *clm_spare, uint clm_zero", &start);
    if ideals.contains(&Ideal::Unaliased) {
        let pointers = subject.syntax.kernel().parameters().into_iter().filter(|each| each.has_star());
        pointers.for_each(|each| program.wrap(each.name_node().tokens(), "restrict ".into(), String::new()));
    }
    for ideal in ideals {
        let Ideal::Adjacent(number, _) = ideal else { continue };
        let region = &subject.regions[number];
        let address = if region.bytes.is_some() { "" } else { "&" };
        members += &format!("__{} char *region{number};", region.space);
        let assignment =
            format!("clm_->region{number} = (__{} char *){address}{};", region.space, region.variable.name());
        program.after_declaration(region.variable, &assignment);
    }
    let by_site = changes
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
    let added = vec![
        added_input("clm_spare", Content::Memory { data: spare.clone(), image: None }),
        added_input("clm_zero", Content::Argument(Argument::uint(0))),
    ];
    program.launch(&format!("typedef struct {{ {members} }} clm_state;"), added)
}

fn redirect(program: &mut Program, site: &AccessSite, changes: &[(&Row, Ideal)]) {
    let statement = |&(row, ideal): &(&Row, Ideal)| {
        let id = if row.space == Space::Local { "lane" } else { "item" };
        let (base, bytes) = match ideal {
            Ideal::Adjacent(region, bytes) => (format!("region{region}"), bytes),
            Ideal::InLocalSpare => ("local_spare".into(), LOCAL_SPARE.0),
            _ => ("spare".into(), SPARE.0),
        };
        let size = match site.target {
            Target::Elements { width, step, .. } => row.counts.size.0 / u64::from(width) * u64::from(step),
            _ => row.counts.size.0,
        };
        let mask = floor_power_of_two((bytes / size).max(1)) - 1;
        // On NVIDIA's driver, the bits of a `__local` address cost far more than an offset does.
        let real = match ideal {
            Ideal::Adjacent(..) => format!("((__{} char *)clm_at - clm_->{base})", row.space),
            _ => "(size_t)clm_at".into(),
        };
        let offset = format!("(clm_->{id} & {mask}u) * {size}u | ((uint){real} & clm_->zero)");
        format!("if (clm_caller == {}) clm_at = (__typeof__(clm_at))(clm_->{base} + ({offset}));", row.caller)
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
