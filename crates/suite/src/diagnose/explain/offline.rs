//! Explains the timed kernels for AMD and Intel GPUs, with each vendor's compiler. It needs no device.

use super::code::Code;
use super::listings::{add_listing, each_distinct, omissions};
use super::targets::Gpu;
use super::vendor::Abilities;
use super::{SEED, cases};
use crate::workload::{Target, Workload};
use base::text;
use base::units::Bytes;
use itertools::Itertools;
use model::device::{Device, DeviceKind};
use model::results::explanation::{Explanation, gather};

/// Gives the explanation, and whether some kernel did not compile or lost loads.
pub fn explain(gpus: &[Gpu]) -> Result<(Explanation, bool), String> {
    let mut explanation = Explanation::default();
    let mut unsupported = Vec::new();
    let mut failed = false;
    for Gpu { architecture, compiler } in gpus {
        let Abilities { traits, has_images, origin } = compiler.abilities(architecture)?;
        let mut target = Target::as_stated(nominal_gpu(architecture), traits);
        if !has_images {
            target.device.max_image_texels = 0;
        }
        let (mut programs, mut omitted) = (Vec::new(), Vec::new());
        for case in cases() {
            match Workload::with_first_shape(case, &target, SEED) {
                Ok(Workload { reader, .. }) => programs.push((case, (reader.program, reader.walk.unroll))),
                Err(reason) => omitted.push((case, reason)),
            }
        }
        let codes = each_distinct(&programs, |(program, loads_per_round)| {
            whole_kernel(compiler.timed_code(architecture, program)?, *loads_per_round)
        });
        failed |= codes.iter().any(|(_, code)| code.is_err());
        add_listing(&mut explanation, architecture, &origin, codes);
        let by_reason = gather(omitted.into_iter().map(|(case, reason)| (reason, case)));
        unsupported.extend(by_reason.into_iter().map(|omitted| (omitted, architecture)));
    }
    let loads =
        explanation.listings.iter().flat_map(|listing| &listing.kernels).flat_map(|kernel| &kernel.loads);
    let definitions = loads.filter_map(|loads| Some(loads.class?.definition()));
    let how_to_read = definitions.chain(gpus.iter().map(|gpu| gpu.compiler.how_to_read()));
    explanation.remarks.splice(..0, how_to_read.unique().map(String::from));
    if !failed {
        explanation.remarks.push("Every kernel's loop keeps all the loads that its source has.".into());
    }
    for ((reason, cases), architectures) in gather(unsupported) {
        let subject = format!("The table for {}", text::list(&architectures));
        explanation.remarks.extend(omissions(&subject, cases.into_iter().map(|case| (case, reason.clone()))));
    }
    Ok((explanation, failed))
}

/// The kernel's code, if its loop still has all the loads of the source, and it calls no function.
fn whole_kernel(code: Code, loads_per_round: u32) -> Result<Code, String> {
    if code.has_call() {
        return Err("the kernel calls a function that was not inlined".into());
    }
    let words: u32 = code.table_loads().iter().map(|loads| loads.words).sum();
    if words == 0 || !words.is_multiple_of(loads_per_round) {
        return Err(format!(
            "the loop loads {words} words, where one round of the source loads {loads_per_round}"
        ));
    }
    Ok(code)
}

/// Limits that every AMD and Intel GPU meets. They let the cases be built, and do not affect the code.
fn nominal_gpu(architecture: &str) -> Device {
    Device {
        name: architecture.into(),
        board: None,
        platform: String::new(),
        vendor: String::new(),
        kind: DeviceKind::Gpu,
        driver_version: String::new(),
        opencl_version: String::new(),
        opencl_c_version: String::new(),
        ordinal: 1,
        unit: None,
        compute_units: 1,
        clock_mhz: 0,
        max_group_size: 256,
        memory_bytes: Bytes::mib(128),
        max_allocation_bytes: Bytes::mib(128),
        cache_bytes: Bytes::kib(16),
        constant_bytes: Bytes::kib(64),
        max_constant_arguments: 8,
        local_bytes: Bytes::kib(32),
        local_is_global: false,
        max_image_texels: 1 << 16,
        max_image_side: 8192,
        shares_host_memory: false,
        has_sub_groups: false,
        has_svm: false,
        timer_resolution_ns: 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::explain::dialect::amd;

    fn judge(before_loop: &str, in_loop: &str) -> Result<Code, String> {
        let assembly =
            format!("read_table:\n{before_loop}\n.LBB0_1:\n{in_loop}\ns_cbranch_scc0 .LBB0_1\ns_endpgm");
        whole_kernel(amd::parse(&assembly, "read_table").unwrap(), 8)
    }

    #[test]
    fn a_kernel_that_lost_loads_is_refused() {
        let eight = "s_load_dwordx8 s[16:23], s[24:25], 0x0";
        assert!(judge("s_load_dword s1, s[4:5], 0x0", eight).is_ok());
        assert!(judge(eight, "").unwrap_err().contains("loads 0 words"));
        assert!(judge("", "global_load_dwordx4 v[4:7], v[0:1], off").unwrap_err().contains("loads 4 words"));
        assert!(judge("s_swappc_b64 s[30:31], s[4:5]", eight).unwrap_err().contains("calls a function"));
    }
}
