//! The host's side of `kernels/tile.cl`.

use super::Target;
use super::data::{Data, POISON};
use super::program::{Body, Program};
use base::units::Bytes;
use model::case::{Case, Element, GroupShape, Pattern};
use model::path::*;
use rayon::prelude::*;

pub const PATHS_2D: &[&Path] = &[GLOBAL_CONST, GLOBAL_RESTRICT, READ_ONLY, READ_ONLY_COPY, IMAGE, LOCAL];

/// The side of the largest square that the table holds.
pub fn side(case: &Case) -> u64 {
    (case.size.0 / case.element.bytes()).isqrt()
}

pub fn group(case: &Case) -> GroupShape {
    case.group.expect("a two-dimensional case has a group shape")
}

fn radius(case: &Case) -> Option<u32> {
    if let Pattern::Neighbours(radius) = case.pattern { Some(radius) } else { None }
}

/// A work-item's loads and its store.
pub fn accesses_per_item(case: &Case) -> u32 {
    (2 * radius(case).unwrap_or(0) + 1).pow(2) + 1
}

/// A square of words whose side is a power of two. It keeps every compute unit busy, and is still quick.
pub fn usual_size(target: &Target, pattern: Pattern) -> Bytes {
    let for_each_unit = match (target.device.is_cpu(), pattern) {
        (false, _) => Bytes::kib(512),
        (true, Pattern::Transpose) => Bytes::mib(2),
        (true, _) => Bytes::kib(128),
    };
    let words = (for_each_unit.0 * u64::from(target.compute_units())).min(Bytes::mib(64).0) / 4;
    Bytes(4 << (words.ilog2() / 2 * 2))
}

/// The `__local` memory that a staged tile takes.
pub fn staged_bytes(case: &Case) -> Bytes {
    let GroupShape { columns, rows } = group(case);
    let elements =
        radius(case).map_or(rows * (columns + 1), |radius| (rows + 2 * radius) * (columns + 2 * radius));
    Bytes(u64::from(elements) * case.element.bytes())
}

pub fn check_limits(case: &Case, target: &Target) -> Result<(), String> {
    let (device, group, side) = (&target.device, group(case), side(case));
    Err(if !PATHS_2D.contains(&case.path) {
        format!("two-dimensional patterns are not measured on the path {}", case.path.name)
    } else if case.element.bytes() > 16 || side > 1 << 15 {
        "two-dimensional patterns take elements of up to 16 B, in a square of up to 32768 x 32768".into()
    } else if group.lanes() > device.max_group_size {
        format!(
            "it needs work-groups of {}, and the device's limit is {}",
            group.lanes(),
            device.max_group_size
        )
    } else if case.path.storage == Storage::Image && side > device.max_image_side {
        format!("an image of {side} x {side} is over the device's limit of {0} x {0}", device.max_image_side)
    } else {
        return Ok(());
    })
}

pub fn program(case: &Case) -> Program {
    let mut program =
        Program::new(Body::Tile, case.path, Data::Random { seed: 0 }, case.size).of(case.element);
    if let Some(radius) = radius(case) {
        program = program.set("RADIUS", radius);
    }
    if case.path.storage == Storage::Local {
        program = program.set("COLUMNS", group(case).columns).set("ROWS", group(case).rows);
    }
    program.twin(case.twin)
}

/// The words of a poisoned buffer after the kernel has stored to it.
pub fn output(case: &Case, data: Data) -> Vec<u32> {
    let (side, width) = (side(case) as usize, case.element.width as usize);
    let (row_units, unit) = (side * width, Element { width: 1, ..case.element });
    let input: Vec<u32> =
        (0..side * row_units).into_par_iter().map(|at| data.loaded(unit, at as u64)).collect();
    let near = |at: usize, radius: u32| {
        (0..=2 * radius as usize).map(move |step| (at + step).saturating_sub(radius as usize).min(side - 1))
    };
    let row = |y: usize| -> Vec<u32> {
        let places = (0..row_units).map(|at| (at / width, at % width));
        let Some(radius) = radius(case) else {
            return places.map(|(x, part)| input[x * row_units + y * width + part]).collect();
        };
        let down = |at: usize| near(y, radius).map(|y| input[y * row_units + at]).fold(0, u32::wrapping_add);
        let columns: Vec<u32> = (0..row_units).map(down).collect();
        places
            .map(|(x, part)| near(x, radius).map(|x| columns[x * width + part]).fold(0, u32::wrapping_add))
            .collect()
    };
    let (mut bytes, unit_bytes) =
        (vec![POISON; case.size.0.next_multiple_of(4) as usize], unit.unit_bytes as usize);
    bytes.par_chunks_mut(row_units * unit_bytes).take(side).enumerate().for_each(|(y, bytes)| {
        for (bytes, unit) in bytes.chunks_mut(unit_bytes).zip(row(y)) {
            match unit_bytes {
                1 => bytes[0] = unit as u8,
                2 => bytes.copy_from_slice(&(unit as u16).to_ne_bytes()),
                _ => bytes.copy_from_slice(&unit.to_ne_bytes()),
            }
        }
    });
    bytes.as_chunks().0.par_iter().map(|word| u32::from_ne_bytes(*word)).collect()
}
