//! Words for what is wrong with a launch's shape.

use super::words::{line_at, percent};
use base::units::whole;
use itertools::Itertools;
use model::profile::{LaunchDiagnosis, Profile, Sign};

/// It is a sentence that starts with a small letter.
pub fn fault(profile: &Profile, diagnosis: &LaunchDiagnosis) -> String {
    let line = diagnosis.place.map(|place| line_at(profile, place));
    let name = diagnosis.variable.as_deref().unwrap_or_default();
    let at_line = line.as_ref().map(|line| format!(" at {line}")).unwrap_or_default();
    match &diagnosis.sign {
        Sign::SmallGroups => small_groups(profile),
        Sign::Narrow(bytes) => {
            format!(
                "a work-item moves only {bytes} of `{name}` at a time{at_line}, so few bytes are in flight."
            )
        }
        Sign::FewWorkItems => format!(
            "the launch has only {} work-items, which leave much of {} idle.",
            whole(profile.work_items as f64),
            if profile.is_for_this_device() { "this device" } else { "any GPU" }
        ),
        Sign::LocalMemory { reserved, used } => {
            let unused = match 2 * used.0 <= reserved.0 {
                true => format!(" The traced groups use only {} of it.", used.rounded()),
                false => String::new(),
            };
            format!(
                "`{name}`{at_line} takes {} of __local memory, so few work-groups run at once.{unused}",
                reserved.rounded()
            )
        }
        Sign::Unrolled => {
            format!("the unrolled loop{at_line} takes registers that more work-items could use.")
        }
        Sign::Spills(report) => {
            let unrolled =
                line.map(|line| format!(" The loop at {line} is unrolled, and may hold too many values."));
            format!("registers spill to scratch memory: {report}.{}", unrolled.unwrap_or_default())
        }
        Sign::Uneven { most, mean } => format!(
            "a few work-items do most of the work{at_line}: the busiest makes about {} loop iterations, and the mean is {}.",
            whole(*most),
            whole(mean.max(1.0))
        ),
    }
}

fn small_groups(profile: &Profile) -> String {
    let shape = profile.sampling.group_size.iter().join("x");
    let size: u64 = profile.sampling.group_size.iter().product();
    let groups = format!("its {} work-groups of {shape}", whole(profile.sampling.groups as f64));
    let wave = profile.gpu.wave_lanes;
    match profile.times.share(profile.times.starts_ns) {
        Some(share) if share > 0.5 => {
            format!("starting {groups} takes {} of the time, as an empty kernel shows.", percent(share))
        }
        _ if size < wave.into() => {
            format!("each of {groups} leaves {} of a wave's {wave} lanes idle.", u64::from(wave) - size)
        }
        Some(_) => format!("{groups} put few work-items on the device at once."),
        None => format!("{groups} each move so few bytes that starting them takes the time."),
    }
}
