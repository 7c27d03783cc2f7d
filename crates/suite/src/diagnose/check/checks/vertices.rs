//! Vertices as `float4` and `float3`: a copy of them, and their bounding box.

use crate::diagnose::check::checker::{Checker, random_floats, word_bytes};
use crate::diagnose::check::specification::{ALIGNMENT, CONSISTENCY, SCALAR_TYPES};
use crate::diagnose::check::{Check, Failure, judge};
use device::driver::{Access, Argument, QueueCommand};

pub const ROUND_TRIP: Check = Check {
    name: "vertex-round-trip",
    requirement: "A float is stored in the IEEE 754 single format, and a float3 has the size and alignment \
        of a float4, so vertices of either type come back bit for bit.",
    sections: &[SCALAR_TYPES, ALIGNMENT],
    workaround: "Pass an array of float, and use vload4 or vload3.",
    pitfall: Some(
        "An array of three-float structs on the host is not an array of float3: its stride is 12 bytes, \
         not 16. Read it with vload3.",
    ),
    run: round_trip,
};

pub const BOUNDING_BOX: Check = Check {
    name: "bounding-box",
    requirement: "Local memory is consistent across a work-group at a barrier, and a buffer is between \
        commands, so a reduction in two launches gives the host's box.",
    sections: &[CONSISTENCY],
    workaround: "Let each work-item store a box of its own, and merge those on the host.",
    pitfall: Some(
        "If every work-item updates one shared box, as in box->low = fmin(box->low, vertex), each loads, \
         compares and stores in separate steps. Two can load the same old value, and the later store then \
         undoes the earlier. Nothing orders those steps, and between work-groups not even a barrier can. \
         That is a race in the kernel, and no fault of the driver.",
    ),
    run: bounding_box,
};

/// A prime, so that no size of work-group divides it.
const VERTICES: usize = 1021;
const GROUPS: usize = 5;
const COMPONENTS: [usize; 2] = [4, 3];

/// Compares vectors. The fourth word of a `float3` is padding, and may be anything.
fn same_vectors(
    found: &[u32],
    expected: &[u32],
    components: usize,
    name: impl Fn(usize) -> String,
) -> Result<(), Failure> {
    let unpadded = |words: &[u32]| -> Vec<u32> {
        words.chunks(4).flat_map(|vector| vector.iter().take(components).copied()).collect()
    };
    let place = |at: usize| {
        format!("{} of float{components} {}", ['x', 'y', 'z', 'w'][at % components], name(at / components))
    };
    judge::same_words(&unpadded(found), &unpadded(expected), place)
}

fn round_trip(checker: &mut Checker) -> Result<String, Failure> {
    let program = checker.build(include_str!("../../../../kernels/check/round_trip.cl"), "")?.id;
    let mut vertices = random_floats(VERTICES * 4);
    let edges = [0.0, -0.0, f32::MIN_POSITIVE, 1.0, f32::MAX, f32::MIN, 1.0 + f32::EPSILON];
    vertices[..edges.len()].copy_from_slice(&edges.map(f32::to_bits));
    for components in COMPONENTS {
        let found = checker.copy((program, &format!("copy_float{components}")), VERTICES, &vertices)?;
        same_vectors(&found, &vertices, components, |vertex| format!("vertex {vertex}"))?;
    }
    Ok(format!("gave back {VERTICES} vertices of each type bit for bit"))
}

/// The low corner and then the high one.
fn host_box(vertices: &[u32]) -> Vec<u32> {
    let extreme = |axis, pick: fn(f32, f32) -> f32| {
        let coordinates = vertices.iter().skip(axis).step_by(4).map(|&bits| f32::from_bits(bits));
        coordinates.reduce(pick).map_or(0, f32::to_bits)
    };
    [f32::min, f32::max].into_iter().flat_map(|pick| (0..4).map(move |axis| extreme(axis, pick))).collect()
}

fn bounding_box(checker: &mut Checker) -> Result<String, Failure> {
    let vertices = random_floats(VERTICES * 4);
    let input = checker.input(&vertices)?;
    for components in COMPONENTS {
        let source = include_str!("../../../../kernels/check/bounding_box.cl");
        let program = checker.build(source, &format!("-DPOINT=float{components}"))?.id;
        let kernel = checker.worker()?.kernel(program, "bound")?;
        let lanes = checker.device.group_size(kernel.max_group_size.min(64) as u32) as usize;
        let bound = |points, boxes, count: usize, groups: usize| {
            let corners = Argument::Local(word_bytes(lanes * 4));
            let [points, boxes] = [points, boxes].map(Argument::Memory);
            QueueCommand::Launch {
                kernel: kernel.id,
                arguments: vec![points, boxes, Argument::uint(count as u32), corners.clone(), corners],
                global: vec![(groups * lanes) as u64],
                offset: None,
                local: Some(vec![lanes as u64]),
            }
        };
        let (parts, whole) =
            (checker.poisoned(GROUPS * 8, Access::ReadWrite)?, checker.poisoned(8, Access::WriteOnly)?);
        checker
            .worker()?
            .run_steps(vec![bound(input, parts, VERTICES, GROUPS), bound(parts, whole, GROUPS * 2, 1)])?;
        let corner = |at: usize| format!("{} corner", ["low", "high"][at]);
        same_vectors(&checker.worker()?.read_words(whole, 8)?, &host_box(&vertices), components, corner)?;
    }
    Ok(format!("found the host's box for {VERTICES} vertices, as float4 and as float3"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_alone_is_ignored() {
        let judge = |found: &[u32], components| {
            same_vectors(found, &[1, 2, 3, 4, 5, 6, 7, 8], components, |at| at.to_string())
        };
        assert_eq!(judge(&[1, 2, 3, 0, 5, 6, 7, 0], 3), Ok(()));
        assert!(judge(&[1, 2, 3, 0, 5, 6, 7, 0], 4).unwrap_err().reason.contains("w of float4 0"));
        assert!(judge(&[1, 2, 3, 5, 6, 7, 0, 0], 3).unwrap_err().reason.contains("x of float3 1"));
    }

    #[test]
    fn the_host_finds_each_extreme() {
        let bits = |values: [f32; 8]| values.map(f32::to_bits);
        let vertices = bits([1.0, -2.0, 3.0, 0.5, -1.0, 2.0, 4.0, 0.25]);
        assert_eq!(host_box(&vertices), bits([-1.0, -2.0, 3.0, 0.25, 1.0, 2.0, 4.0, 0.5]));
    }
}
