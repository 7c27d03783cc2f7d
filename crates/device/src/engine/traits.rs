//! Learns what only a build can tell about a device.

use super::Connection;
use crate::driver::{Access, Argument, Built, DriverError, QueueCommand};
use base::units::Bytes;
use model::device::{Device, Traits};

impl Connection {
    pub fn traits(&mut self) -> Result<Traits, DriverError> {
        let (preferred_multiple, device) =
            (self.spin_kernel()?.preferred_group_multiple, self.found.device.clone());
        let language = device.newest_language();
        let sized = self.probe("The attribute max_constant_size is not used", "-DSIZED_CONSTANT");
        let atomic_loads = !language.is_empty()
            && self.probe("Atomic loads are not used", &format!("-DATOMIC_LOAD {language}")).is_some();
        // A compiler may declare sub-groups for a device that has none.
        let sub_groups = device
            .has_sub_groups
            .then(|| self.probe("Sub-groups are not used", &format!("-DSUB_GROUP {language}")))
            .flatten();
        let sub_group_lanes = sub_groups.and_then(|built| {
            let lanes = self.sub_group_lanes(&built);
            lanes.map_err(|error| self.note("Sub-groups are not used", error.into())).ok()
        });
        Ok(Traits {
            wave_lanes: wave_lanes(&device, preferred_multiple, sub_group_lanes),
            sized_constants: sized.is_some_and(|built| !built.log.contains("max_constant_size")),
            atomic_loads,
            sub_groups: sub_group_lanes.is_some(),
        })
    }

    fn probe(&mut self, if_broken: &str, options: &str) -> Option<Built> {
        match self.ask(|worker| worker.build(include_str!("../../kernels/probe.cl"), options)) {
            Err(DriverError::BuildFailed { .. }) => None,
            built => built.map_err(|error| self.note(if_broken, error.into())).ok(),
        }
    }

    fn sub_group_lanes(&mut self, built: &Built) -> Result<u64, DriverError> {
        let lanes = vec![self.found.device.group_size(256).into()];
        self.ask(|worker| {
            let (kernel, out) =
                (worker.kernel(built.id, "probe")?.id, worker.buffer(Bytes(4), Access::ReadWrite)?);
            let arguments = vec![Argument::Memory(out)];
            worker.run_steps(vec![QueueCommand::Launch {
                kernel,
                arguments,
                global: lanes.clone(),
                offset: None,
                local: Some(lanes),
            }])?;
            Ok(worker.read_words(out, 1)?[0].into())
        })
    }
}

/// A GPU's preferred multiple may be several sub-groups. A CPU's driver may name 1 or 128, where no lanes run in
/// step at all.
fn wave_lanes(device: &Device, preferred_multiple: u64, sub_group_lanes: Option<u64>) -> u32 {
    let lanes = match device.is_cpu() {
        true => preferred_multiple.clamp(8, 64),
        false => sub_group_lanes.filter(|&lanes| lanes > 1).unwrap_or(preferred_multiple).clamp(8, 256),
    };
    device.group_size(lanes as u32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use fixtures::{simulated_cpu, simulated_gpu};

    #[test]
    fn a_gpus_wave_is_its_sub_group_however_long() {
        let on_gpu = [(64, Some(16)), (128, None), (32, Some(1))];
        assert_eq!(
            on_gpu.map(|(multiple, lanes)| wave_lanes(&simulated_gpu(), multiple, lanes)),
            [16, 128, 32]
        );
        assert_eq!(wave_lanes(&simulated_cpu(), 8, Some(256)), 8);
    }
}
