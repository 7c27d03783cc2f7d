//! What to do about each problem, on the GPU that is counted for.

use super::words::is_one_address;
use model::gpu::{OneAddress, Sharing, WideReads};
use model::profile::*;

/// Longer than most structs, and shorter than most rows.
const LARGEST_STRUCT_BYTES: u64 = 256;

pub fn of_access(profile: &Profile, diagnosis: &Diagnosis, access: &ProfiledAccess) -> String {
    let name = &diagnosis.variable;
    let Some(counts) = access.counts() else { return String::new() };
    let has_local = profile.gpu.sharing != Sharing::Cache;
    match diagnosis.problem {
        Problem::Strided if diagnosis.is_serial_table => {
            format!("Pass `{name}` as a __global const argument.")
        }
        Problem::Strided => strided(profile, name, counts),
        Problem::BankConflict => bank_conflict(profile, name, counts),
        Problem::HotAtomic if access.space == Space::Local || !has_local => {
            "Combine in a private variable first.".into()
        }
        Problem::HotAtomic => {
            format!("Combine in registers and __local first, and update `{name}` once for each work-group.")
        }
        Problem::Reloaded => {
            format!("Keep the element in a private variable, and store it to `{name}` after the loop.")
        }
        Problem::Repeated => repeated(profile, name, counts),
        Problem::OneAddress if diagnosis.is_volatile => {
            format!("Drop volatile from `{name}`, if it is only read.")
        }
        Problem::OneAddress if profile.gpu.one_address == OneAddress::AfterStore => {
            format!("Declare `{name}` restrict.")
        }
        Problem::OneAddress => {
            format!(
                "Declare `{name}` const and restrict, or let one work-item load it and share it through __local."
            )
        }
        Problem::ChannelConflict => {
            let padding = profile.gpu.channels.map(|channels| channels.interleave).unwrap_or_default();
            match counts.is_wave_in_one_channel() {
                true => format!(
                    "Pad the rows of `{name}` by {padding}, or make the work-groups wider in dimension 0."
                ),
                false => format!(
                    "Take the work-groups in a diagonal order, or pad the rows of `{name}` by {padding}."
                ),
            }
        }
        _ => {
            let other = if has_local { ", or move it to __local" } else { "" };
            format!("Index `{name}` only by counters of loops with fixed bounds{other}.")
        }
    }
}

pub fn of_launch(profile: &Profile, diagnosis: &LaunchDiagnosis) -> String {
    let name = diagnosis.variable.as_deref().unwrap_or_default();
    match &diagnosis.sign {
        Sign::SmallGroups => "Launch in groups of 128 or 256.".into(),
        Sign::Narrow(_) => "Give each work-item 8 to 16 B of adjacent elements, in one vector load.".into(),
        Sign::FewWorkItems => {
            let enough = u64::from(profile.gpu.compute_units) * model::gpu::FULL_UNIT;
            format!("Split each one's work, so that there are {} or more.", base::units::whole(enough as f64))
        }
        Sign::LocalMemory { .. } => format!("Make `{name}` smaller, or share it among larger work-groups."),
        Sign::Unrolled | Sign::Spills(_) => {
            "Unroll less, as with `#pragma unroll 1`, or hold fewer values at once.".into()
        }
        Sign::Uneven { .. } => {
            "Share each long loop out among a work-group, or cut the work into even pieces.".into()
        }
    }
}

fn bank_conflict(profile: &Profile, name: &str, counts: &Counts) -> String {
    let reads_in_halves = profile.gpu.banks.is_some_and(|banks| banks.wide_reads == WideReads::InHalves);
    match counts.stride {
        Stride::Bytes(0) => format!("Let one work-item store to `{name}` for all."),
        Stride::Bytes(16) if counts.size.0 == 16 && reads_in_halves => {
            format!("Keep `{name}` in elements of 8 B.")
        }
        Stride::Bytes(16) if counts.size.0 == 16 => {
            format!("Start each row of `{name}` at a multiple of 128 B.")
        }
        _ => format!("Pad the rows of `{name}` by one element, or interleave the work-items' elements."),
    }
}

fn repeated(profile: &Profile, name: &str, counts: &Counts) -> String {
    let several =
        format!("Give each work-item several outputs, so that one load of `{name}` serves them all.");
    match profile.gpu.sharing {
        _ if counts.users_per_element < 1.5 => "Keep the value in a private variable.".into(),
        _ if is_one_address(counts) => several,
        Sharing::Cache => several,
        Sharing::Image => format!("Read `{name}` through an image, and give each work-item several outputs."),
        Sharing::Local if counts.stride == Stride::Scattered => format!("Copy `{name}` to __local first."),
        Sharing::Local => {
            format!("Share a tile of `{name}` in __local, and give each work-item several outputs.")
        }
    }
}

fn strided(profile: &Profile, name: &str, counts: &Counts) -> String {
    let is_walked = counts.totals.lanes > 1.5 * profile.work_items as f64;
    let step = match counts.stride {
        Stride::Bytes(step) => step.unsigned_abs(),
        _ => {
            return format!(
                "Order the work so that neighbouring work-items use neighbouring elements of `{name}`."
            );
        }
    };
    let has_rows = profile.sampling.group_size.len() > 1;
    if step == counts.size.0 && has_rows {
        let line = profile.gpu.line_in_use().unwrap_or_default();
        format!("Make the work-groups at least {} wide in dimension 0.", line.0.div_ceil(step))
    } else if step <= LARGEST_STRUCT_BYTES && is_walked {
        format!("Interleave the work-items' runs of `{name}`, so that neighbours take adjacent elements.")
    } else if step <= LARGEST_STRUCT_BYTES {
        format!("Store `{name}` as one array for each field, or pack the elements that are used.")
    } else if has_rows {
        let otherwise = match profile.gpu.sharing {
            Sharing::Local => "go through a __local tile",
            Sharing::Cache => "give each work-item a small square, and move its rows as vectors",
            Sharing::Image => "go through an image",
        };
        format!(
            "Let dimension 0 run along the rows of `{name}`. If another access needs it as it is, {otherwise}."
        )
    } else {
        match profile.gpu.sharing {
            Sharing::Local => format!("Give each row of `{name}` a work-group, or store it transposed."),
            Sharing::Cache => format!("Load the rows of `{name}` in vectors, or store it transposed."),
            Sharing::Image => format!("Read `{name}` through an image, or store it transposed."),
        }
    }
}
