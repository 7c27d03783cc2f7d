//! The two ways to load a vector from an array of scalars.

use crate::diagnose::check::checker::{Checker, as_bytes, random_floats, random_words};
use crate::diagnose::check::specification::{ALIASING, ALIGNMENT};
use crate::diagnose::check::{Check, Failure, judge};
use device::driver::Argument;
use itertools::iproduct;

pub const CAST: Check = Check {
    name: "vector-cast",
    requirement: "A vector counts as an aggregate of its elements, so floats may be read through a pointer \
        to a float vector, at an address that is aligned to the vector's size.",
    sections: &[ALIGNMENT, ALIASING],
    workaround: "Use vloadN and vstoreN.",
    pitfall: Some("At any other address the cast is undefined: it may work, fault, or read other elements."),
    run: cast,
};

pub const UNALIGNED_VLOAD: Check = Check {
    name: "unaligned-vload",
    requirement: "vloadN reads from any address that is aligned to one element of the vector.",
    sections: &[ALIGNMENT],
    workaround: "Load the elements one by one, or pad the data so that every vector is aligned.",
    pitfall: None,
    run: unaligned_vload,
};

/// These lists are in the order of the kernels.
const CAST_WIDTHS: [usize; 4] = [2, 4, 8, 16];
const VLOAD_SPACES: [&str; 2] = ["__global", "__constant"];
const VLOAD_TYPES: [(&str, usize); 3] = [("uchar", 1), ("ushort", 2), ("uint", 4)];
const VLOAD_WIDTHS: [usize; 5] = [2, 3, 4, 8, 16];

const CAST_FLOATS: usize = 256;
/// Every misalignment of the widest vector.
const OFFSETS: usize = 16;

fn cast(checker: &mut Checker) -> Result<String, Failure> {
    let program = checker.build(include_str!("../../../../kernels/check/vector_cast.cl"), "")?.id;
    let table = random_floats(CAST_FLOATS);
    let expected = table.repeat(CAST_WIDTHS.len());
    let (kernel, input) = ((program, "copy_by_casts"), checker.input(&table)?);
    let found =
        checker.output_of(kernel, CAST_FLOATS, expected.len(), |out| vec![Argument::Memory(input), out])?;
    let place = |at| format!("element {} through float{}", at % CAST_FLOATS, CAST_WIDTHS[at / CAST_FLOATS]);
    judge::same_words(&found, &expected, place)?;
    Ok(format!("copied {CAST_FLOATS} floats rightly through float2, float4, float8 and float16"))
}

/// Each word that the work-item at `offset` stores, and where it comes from.
fn loaded_at(offset: usize, table: &[u8]) -> Vec<(u32, String)> {
    let mut words = Vec::new();
    for (space, (name, bytes), width) in iproduct!(VLOAD_SPACES, VLOAD_TYPES, VLOAD_WIDTHS) {
        let element = |index: usize| match table[index * bytes..][..bytes] {
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            ref byte => byte[0].into(),
        };
        let place = |at| format!("element {at} of vload{width} from {space} {name} at offset {offset}");
        words.extend((0..width).map(|at| (element(offset + at), place(at))));
    }
    words
}

fn unaligned_vload(checker: &mut Checker) -> Result<String, Failure> {
    let program = checker.build(include_str!("../../../../kernels/check/vload.cl"), "")?.id;
    let table = random_words(2 * OFFSETS);
    let (expected, places): (Vec<_>, Vec<_>) =
        (0..OFFSETS).flat_map(|offset| loaded_at(offset, &as_bytes(&table))).unzip();
    let kernel = (program, "load_unaligned");
    let [global, constant] = [checker.input(&table)?, checker.input(&table)?].map(Argument::Memory);
    let words_per_item = Argument::uint((expected.len() / OFFSETS) as u32);
    let found = checker
        .output_of(kernel, OFFSETS, expected.len(), |out| vec![global, out, constant, words_per_item])?;
    judge::same_words(&found, &expected, |at| places[at].clone())?;
    Ok(format!(
        "loaded every width of uchar, ushort and uint rightly at offsets 0 to {}, from __global and __constant",
        OFFSETS - 1
    ))
}
