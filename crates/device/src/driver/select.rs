//! Turns `--device` into devices.

use super::Found;
use base::Usage;
use base::names::normal;
use itertools::Itertools;
use model::device::DeviceKind;

/// The devices that `selector` names. Only `all` gives more than one.
pub fn select(devices: &[Found], selector: Option<&str>) -> Result<Vec<Found>, Usage> {
    let typed = selector.unwrap_or("");
    let wanted = normal(typed);
    let keep = |test: &dyn Fn(&Found) -> bool| devices.iter().filter(|found| test(found)).collect::<Vec<_>>();
    let matches = match wanted.as_str() {
        "" => best(devices).into_iter().collect(),
        "all" => return Ok(devices.to_vec()),
        "gpu" => keep(&|found| found.device.kind == DeviceKind::Gpu),
        "cpu" => keep(&|found| found.device.is_cpu()),
        // A longer number, such as 4090, is part of a name.
        _ if wanted.len() <= 2 && wanted.parse::<usize>().is_ok() => {
            keep(&|found| wanted.parse() == Ok(found.index))
        }
        _ => keep(&|found| {
            [&found.device.label(), &found.device.platform].iter().any(|name| normal(name).contains(&wanted))
        }),
    };
    match matches[..] {
        [one] => Ok(vec![one.clone()]),
        [] => Err(refusal(&format!("no device matches {typed:?}"), devices)),
        _ => Err(refusal(&format!("{} devices match {typed:?}", matches.len()), devices)),
    }
}

pub fn select_one(devices: &[Found], selector: Option<&str>) -> Result<Found, Usage> {
    match &select(devices, selector)?[..] {
        [one] => Ok(one.clone()),
        _ => Err(refusal("this command works on one device at a time", devices)),
    }
}

/// Prefers a GPU to a CPU, then a device with its own memory, then the most compute. The first wins a tie.
fn best(devices: &[Found]) -> Option<&Found> {
    devices.iter().rev().max_by_key(|Found { device, .. }| {
        let compute = u64::from(device.compute_units) * u64::from(device.clock_mhz.max(1));
        (device.kind == DeviceKind::Gpu, device.is_cpu(), !device.shares_host_memory, compute)
    })
}

fn refusal(cause: &str, devices: &[Found]) -> Usage {
    let line = |Found { index, device, .. }: &Found| {
        format!("\n  {index}  {} ({}, {})", device.label(), device.kind.name(), device.platform)
    };
    Usage(format!("{cause}. Give --device one of these numbers:{}", devices.iter().map(line).join("")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use fixtures::{simulated_cpu, simulated_gpu};
    use model::device::Device;

    fn chosen(selector: Option<&str>) -> Result<Vec<usize>, String> {
        let integrated = Device {
            name: "Small 4090".into(),
            shares_host_memory: true,
            compute_units: 999,
            ..simulated_gpu()
        };
        let devices: Vec<Found> = [simulated_cpu(), integrated, simulated_gpu()]
            .into_iter()
            .enumerate()
            .map(|(index, device)| Found { index, device, only_driver: None, platform: 0, position: index })
            .collect();
        select(&devices, selector)
            .map(|found| found.iter().map(|found| found.index).collect())
            .map_err(|usage| usage.0)
    }

    #[test]
    fn selectors_pick_devices() {
        assert_eq!(chosen(None), Ok(vec![2]));
        assert_eq!(chosen(Some("CPU")), Ok(vec![0]));
        assert_eq!(chosen(Some("1")), Ok(vec![1]));
        assert_eq!(chosen(Some("4090")), Ok(vec![1]));
        assert_eq!(chosen(Some("all")), Ok(vec![0, 1, 2]));
    }

    #[test]
    fn none_or_several_is_an_error_that_lists_the_devices() {
        assert!(chosen(Some("gpu")).unwrap_err().starts_with("2 devices match"));
        assert!(chosen(Some("9")).unwrap_err().contains("1  Small 4090"));
    }
}
