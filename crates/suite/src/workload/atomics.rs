//! The host's side of `kernels/atomics.cl`.

use super::data::{Data, POISON, scramble};
use super::program::{Body, Program};
use base::units::Bytes;
use model::case::{Case, Operation, Pattern};
use model::path::{GLOBAL, LOCAL};

/// A case can have at most this many addresses too.
pub const PERIOD: u32 = 1 << 16;

/// A box's table has this many words, and each of its work-items makes as many atomics.
pub const BOX_WORDS: u32 = 6;

pub fn program(case: &Case) -> Program {
    Program::new(Body::Atomics, GLOBAL, Data::Random { seed: 0 }, case.size)
        .with_local(if case.path == LOCAL { case.size } else { Bytes(0) })
        .set("PERIOD", PERIOD)
        .switch("BOX", case.operation == Operation::BoundingBox)
        .switch("PROVABLE", case.pattern == Pattern::Same)
        .switch("COMBINE", case.path == LOCAL)
        .twin(case.twin)
}

/// What a poisoned table holds after this many work-items.
pub fn table_after(case: &Case, items: u64, seed: u32) -> Vec<u32> {
    let mut table = vec![u32::from_ne_bytes([POISON; 4]); case.units() as usize];
    for item in 0..items.min(PERIOD.into()) as u32 {
        if case.operation == Operation::BoundingBox {
            for axis in 0..3 {
                let coordinate = scramble((item * 3 + axis as u32).wrapping_add(seed));
                table[axis] = table[axis].min(coordinate);
                table[axis + 3] = table[axis + 3].max(coordinate);
            }
        } else {
            let (at, repeats) =
                (item as usize % table.len(), (items - u64::from(item)).div_ceil(PERIOD.into()));
            table[at] =
                table[at].wrapping_add(scramble(item.wrapping_add(seed)).wrapping_mul(repeats as u32));
        }
    }
    table
}
