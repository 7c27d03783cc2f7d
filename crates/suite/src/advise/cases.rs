//! The cases that stand for a described table.

use super::Taken;
use crate::workload::one_element::ONE_ELEMENT_PATHS;
use crate::workload::shape::full_work_items;
use crate::workload::tables::{check_limits, share_of};
use crate::workload::{Target, Workload, tile};
use base::units::Bytes;
use model::advice::Description;
use model::case::{Case, Operation, Pattern};
use model::device::Device;
use model::path::{GLOBAL_CONST, IMAGE, PATHS, Path, READ_ONLY_COPY};
use model::results::Pair;

/// A larger table takes too long to fill and check.
const LARGEST_MEASURED: Bytes = Bytes::gib(4);

pub struct Cases<'a> {
    pub table: &'a Description,
    taken: &'a Taken,
    /// This target has no limit on one allocation.
    unlimited: Target,
    /// What is measured, and why no more.
    pub size: Bytes,
    pub limit: &'static str,
    pub paths: &'static [&'static Path],
    /// The table as it is, for each pattern.
    pub plain: Vec<Case>,
    /// The reads, the twin of the first, and then the copies that set a table up.
    pub all: Vec<Case>,
    pub twin: usize,
}

impl<'a> Cases<'a> {
    pub fn new(table: &'a Description, taken: &'a Taken, target: &Target, max_memory: Bytes) -> Self {
        let (fits, limit) = largest(table, target, max_memory);
        let size = table.whole(table.size.min(Bytes(fits.0 / 1024 * 1024)));
        let device = Device { max_allocation_bytes: Bytes(u64::MAX), ..target.device.clone() };
        let mut this = Self {
            table,
            taken,
            unlimited: Target { device, ..*target },
            size,
            limit,
            paths: match table.pattern {
                Some(pattern) if pattern.is_2d() => tile::PATHS_2D,
                Some(Pattern::OneElement(_)) => ONE_ELEMENT_PATHS,
                _ => PATHS,
            },
            plain: table.patterns().into_iter().map(|pattern| plain(table, pattern, size, target)).collect(),
            all: Vec::new(),
            twin: 0,
        };
        let reads =
            itertools::iproduct!(&this.plain, this.paths).map(|(&plain, &path)| Case { path, ..plain });
        this.all = reads.filter(|case| this.refusal(case).is_none()).collect();
        this.twin = this.all.len();
        this.all.push(Case { twin: true, ..this.plain[0] });
        let copy = Case::read(READ_ONLY_COPY, Pattern::Consecutive, size.max(Bytes(4)));
        let copies = [copy].into_iter().chain(table.is_2d().then_some(Case { path: IMAGE, ..this.plain[0] }));
        this.all.extend(copies.map(|copy| Case { operation: Operation::DeviceCopy, ..copy }));
        this
    }

    /// A path has to hold the table that was asked for, and not only the one that is measured.
    pub fn refusal(&self, case: &Case) -> Option<String> {
        let asked = Case { size: self.table.whole(self.table.size), ..*case };
        // Only the size of a one-element kernel's table that is measured has a limit of ours.
        let asked = if case.pattern.is_one_element() {
            Case { size: asked.size.min(LARGEST_MEASURED), ..asked }
        } else {
            asked
        };
        check_limits(&asked, &self.unlimited).err().or(self.taken.clash(case.path))
    }

    pub fn number(&self, case: Case) -> Option<usize> {
        self.all.iter().position(|&each| each == case)
    }

    /// Each case against `global-const`.
    pub fn pairs(&self) -> Vec<Pair> {
        let against_plain = |(subject, &case)| {
            Some(Pair { subject, control: self.number(Case { path: GLOBAL_CONST, twin: false, ..case })? })
        };
        self.all.iter().enumerate().filter_map(against_plain).collect()
    }
}

fn largest(table: &Description, target: &Target, max_memory: Bytes) -> (Bytes, &'static str) {
    // One table for each route, and a twin.
    let room = share_of(max_memory).0 / 4;
    // A square also needs its output and its image, and takes many more loads.
    let square = table.pattern.filter(|pattern| pattern.is_2d());
    let parts = if square.is_some() || table.is_one_element() { 2 } else { 1 };
    let timely = square.map_or(LARGEST_MEASURED, |pattern| Bytes(tile::usual_size(target, pattern).0 * 16));
    let limits = [
        (timely, "a larger one would take too long on this device"),
        (
            Bytes(target.device.max_allocation_bytes.0 / parts),
            "the device's largest allocation allows no more",
        ),
        (Bytes(room / parts), "--max-memory allows no more"),
    ];
    limits.into_iter().min_by_key(|&(fits, _)| fits).expect("there are three")
}

fn plain(table: &Description, pattern: Pattern, size: Bytes, target: &Target) -> Case {
    let mut case = super::plain_case(table, pattern, size, &target.device);
    // More work-items than fill the device read no differently, and one launch of them could take minutes.
    case.work_items.take_if(|items| u64::from(*items) >= full_work_items(target));
    match pattern {
        Pattern::Stride(elements) if Workload::with_first_shape(case, target, 0).is_err() => {
            Case { pattern: Pattern::WrappingStride(elements), ..case }
        }
        _ => case,
    }
}
