//! `clmembench advise`: where a described table should live.

mod cases;
mod launches;
mod ranking;

pub use ranking::rank;

use crate::workload::shape::LARGEST_CIRCLED;
use crate::workload::tile;
use base::units::Bytes;
use model::advice::{Description, Ranking};
use model::case::{Case, GroupShape, Operation, Pattern, USUAL_GROUP_SIZE};
use model::device::Device;
use model::path::{GLOBAL_CONST, Path, Storage};

fn plain_case(table: &Description, pattern: Pattern, size: Bytes, device: &Device) -> Case {
    if pattern.is_one_element() {
        return Case::one_element(
            table.element,
            table.group_size.unwrap_or(device.group_size(USUAL_GROUP_SIZE)),
            size,
        );
    }
    let case = Case { element: table.element, ..Case::read(GLOBAL_CONST, pattern, size) };
    let group = table.group.unwrap_or(GroupShape { columns: 16, rows: 16 }.within(device.max_group_size));
    match pattern.is_2d() {
        true => Case { operation: Operation::KernelCopy, group: Some(group), ..case },
        false => Case { loads_per_item: Some(table.loads_per_item), work_items: table.work_items, ..case },
    }
}

/// `None` unless the number of work-items is known. They read a large table once between them.
fn accesses_in_a_launch(table: &Description, size: Bytes) -> Option<u64> {
    if table.is_one_element() {
        return Some(2 * size.0 / table.element.bytes());
    }
    let items = u64::from(table.work_items?);
    Some(match size <= LARGEST_CIRCLED {
        true => items * u64::from(table.loads_per_item),
        false => items.max(size.0 / table.element.bytes()),
    })
}

/// What a kernel's earlier tables take of the memory that its tables have to share.
#[derive(Default)]
pub struct Taken {
    constant: Bytes,
    constant_tables: u32,
    is_at_program_scope: bool,
    local: Bytes,
}

impl Taken {
    pub fn add(&mut self, table: &Description, ranking: &Ranking) {
        match (ranking.choice, table.pattern) {
            (Some(path), _) if path.is_constant() => {
                self.constant.0 += table.size.0;
                self.constant_tables += 1;
                self.is_at_program_scope = path.storage == Storage::Program;
            }
            (Some(path), Some(pattern)) if path.storage == Storage::Local && pattern.is_2d() => {
                self.local.0 +=
                    tile::staged_bytes(&plain_case(table, pattern, table.size, &ranking.device)).0;
            }
            (Some(path), _) if path.storage == Storage::Local => self.local.0 += table.size.0,
            _ => {}
        }
    }

    /// Why a path cannot go with the earlier tables. One `__constant` argument can make all of a kernel's
    /// program-scope arrays be read as ordinary memory.
    fn clash(&self, path: &Path) -> Option<String> {
        let is_other_kind =
            path.is_constant() && (path.storage == Storage::Program) != self.is_at_program_scope;
        (self.constant_tables > 0 && is_other_kind)
            .then(|| "a kernel should not mix __constant arguments with arrays at program scope".into())
    }

    /// The device with only what is left, and a note for each thing that it lacks.
    fn leaves(&self, device: &Device) -> (Device, Vec<String>) {
        let left = |limit: Bytes, taken: Bytes| Bytes(limit.0.saturating_sub(taken.0));
        let has_argument = self.constant_tables < device.max_constant_arguments.max(1);
        let constant_bytes = if has_argument { left(device.constant_bytes, self.constant) } else { Bytes(0) };
        let local_bytes = left(device.local_bytes, self.local);
        let limits = [(self.constant, constant_bytes, "__constant"), (self.local, local_bytes, "__local")];
        let note = |(taken, left, space): (Bytes, Bytes, &str)| {
            (taken.0 > 0).then(|| format!("The earlier tables leave {left} of {space} memory."))
        };
        (
            Device { constant_bytes, local_bytes, ..device.clone() },
            limits.into_iter().filter_map(note).collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use model::path::{CONSTANT, CONSTANT_PROGRAM, LOCAL};

    #[test]
    fn constant_tables_of_one_kernel_are_of_one_kind() {
        let clashes = |constant_tables, is_at_program_scope| {
            let taken = Taken { constant_tables, is_at_program_scope, ..Taken::default() };
            [CONSTANT, CONSTANT_PROGRAM, LOCAL].map(|path| taken.clash(path).is_some())
        };
        assert_eq!(clashes(0, false), [false; 3]);
        assert_eq!(clashes(1, false), [false, true, false]);
        assert_eq!(clashes(1, true), [true, false, false]);
    }
}
