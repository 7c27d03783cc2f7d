//! Words for one access or one problem.

use MemoryOperation::{Atomic, Load, Store};
use base::text::{count, one_line};
use base::units::{Bytes, whole};
use itertools::Itertools;
use model::gpu::OneAddress;
use model::profile::*;
use model::source_file::SourceFile;

pub fn times(speedup: f64) -> String {
    if speedup < 10.0 { format!("{speedup:.1}x") } else { format!("{}x", whole(speedup)) }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// The project's own number for a line, with its file unless that is the kernel's.
pub fn origin(files: &[SourceFile], place: Place) -> (usize, Option<String>) {
    let file = &files[place.file];
    let (number, marked) = file.origin(place.line);
    (number, marked.or((place.file > 0).then_some(&file.name)).map(one_line))
}

/// `9`, or `util.h:9`.
pub fn line_number(profile: &Profile, place: Place) -> String {
    match origin(&profile.files, place) {
        (number, None) => number.to_string(),
        (number, Some(file)) => format!("{file}:{number}"),
    }
}

/// `line 9`, or `line 9 of util.h`.
pub fn line_at(profile: &Profile, place: Place) -> String {
    match origin(&profile.files, place) {
        (number, None) => format!("line {number}"),
        (number, Some(file)) => format!("line {number} of {file}"),
    }
}

/// `in get(), called from line 20`, for an access that is not written in the kernel itself.
pub fn route(profile: &Profile, whereabouts: &Whereabouts) -> Option<String> {
    let in_macro = whereabouts.in_macro.as_ref().map(|(name, defined)| match defined {
        Some(place) => format!("through the macro {name} of {}", line_at(profile, *place)),
        None => format!("through the macro {name}"),
    });
    let in_helper = whereabouts.helper.as_ref().map(|(name, call)| match call {
        Some(place) => format!("in {name}(), called from {}", line_at(profile, *place)),
        None => format!("in {name}()"),
    });
    Some(in_helper.into_iter().chain(in_macro).collect::<Vec<_>>().join(", "))
        .filter(|words| !words.is_empty())
}

/// `line 9`, or `line 3 (in get(), called from line 20)`.
pub fn line(profile: &Profile, whereabouts: &Whereabouts) -> String {
    let route = route(profile, whereabouts).map(|route| format!(" ({route})")).unwrap_or_default();
    format!("{}{route}", line_at(profile, whereabouts.place))
}

pub fn operation(access: &ProfiledAccess) -> &'static str {
    match access.operations {
        [Load] => "load",
        [Store] => "store",
        [Atomic] => "atomic",
        _ => "update",
    }
}

fn at_least(profile: &Profile, number: f64) -> String {
    format!("{}{}", whole(number), if profile.sampling.is_thinned { "+" } else { "" })
}

/// What the work-items of a wave do.
pub fn doing(profile: &Profile, access: &ProfiledAccess) -> String {
    let counts = match &access.activity {
        Activity::Counted(counts) => &**counts,
        Activity::NeverRan => return "never get there".into(),
        Activity::InRegisters => return "use registers".into(),
    };
    let Counts { totals, .. } = counts;
    let verb = match access.operations {
        [Load] => "read",
        [Store] => "write",
        _ => "update",
    };
    let each = |total: f64| whole(total / totals.requests);
    let line = profile.gpu.line_in_use().unwrap_or_default();
    let in_bytes = |lines: f64| Bytes((lines / totals.requests).round() as u64 * line.0).rounded();
    let diagnosis = access.diagnosis.map(|at| &profile.diagnoses[at]);
    let pattern = format!("{verb} {}", pattern(counts));
    match diagnosis.map(|diagnosis| diagnosis.problem) {
        Some(Problem::Scratch) => "index a private array at run time".into(),
        Some(Problem::HotAtomic) => {
            format!(
                "queue up: {} of a group's work-items update one element",
                at_least(profile, counts.users_per_element.max(2.0))
            )
        }
        Some(Problem::OneAddress) => "read the one address that all groups read".into(),
        Some(Problem::Reloaded) => format!("{verb} their own elements in every iteration"),
        Some(Problem::ChannelConflict) if counts.is_wave_in_one_channel() => {
            format!("{verb} pieces that are all in one channel")
        }
        Some(Problem::ChannelConflict) => format!("{verb} in the channel of the groups beside them"),
        _ if diagnosis.is_some_and(|diagnosis| diagnosis.is_serial_table) => {
            format!("read {} __constant addresses in turn", each(totals.addresses))
        }
        Some(Problem::Repeated) if is_one_address(counts) => {
            "read one address, as their whole group does".into()
        }
        Some(Problem::Repeated) => {
            format!("read what their group reads {} times over", at_least(profile, counts.uses_per_element))
        }
        _ if totals.aligned_lines > 1.3 * totals.fewest_lines => {
            format!("{pattern}: {} where {} would do", in_bytes(totals.lines), in_bytes(totals.fewest_lines))
        }
        _ if totals.passes > 1.5 * totals.fewest_passes => {
            format!("{pattern}: {} passes where {} would do", each(totals.passes), each(totals.fewest_passes))
        }
        _ => pattern,
    }
}

pub fn is_one_address(counts: &Counts) -> bool {
    counts.is_shared_by_groups && counts.stride == Stride::Bytes(0)
}

fn pattern(counts: &Counts) -> String {
    let addresses = counts.totals.addresses / counts.totals.requests;
    match counts.stride {
        Stride::Alone => "from one work-item".into(),
        Stride::Bytes(0) if addresses < 1.5 => "one address".into(),
        Stride::Bytes(0) => format!("{} addresses", whole(addresses)),
        Stride::Bytes(step)
            if step.unsigned_abs() == counts.size.0
                && counts.totals.aligned_lines > 1.3 * counts.totals.fewest_lines =>
        {
            "in short rows".into()
        }
        Stride::Bytes(step) if step.unsigned_abs() == counts.size.0 => "adjacent elements".into(),
        Stride::Bytes(step) => format!("{} apart", Bytes(step.unsigned_abs()).rounded()),
        Stride::Texels([0, 0]) => "within one texel, or by normalised coordinates".into(),
        Stride::Texels([-1 | 1, 0]) => "adjacent texels".into(),
        Stride::Texels([across, 0]) => format!("{} apart", count(across.unsigned_abs() as usize, "texel")),
        Stride::Texels([_, down]) => format!("{} apart", count(down.unsigned_abs() as usize, "row")),
        Stride::Scattered => "scattered".into(),
    }
}

/// What is wrong, as the rest of a sentence that starts with a line.
pub fn fault(profile: &Profile, diagnosis: &Diagnosis, access: &ProfiledAccess) -> String {
    let name = &diagnosis.variable;
    let Some(counts @ Counts { totals, .. }) = access.counts() else { return String::new() };
    let verb = if access.operations == [Load] { "reads" } else { "writes" };
    match diagnosis.problem {
        Problem::Strided | Problem::Repeated if diagnosis.is_serial_table => {
            format!("reads different entries of the __constant `{name}`, which a wave gets one at a time")
        }
        Problem::Strided => {
            let share = counts.used_share(&profile.gpu).map_or("few".into(), percent);
            format!(
                "{verb} `{name}` {}, so a wave uses {share} of the bytes that it fetches",
                pattern(counts)
            )
        }
        Problem::Reloaded => {
            format!("loads and stores the same element of `{name}` in every iteration of a loop")
        }
        Problem::BankConflict => format!(
            "has a bank conflict in `{name}`, and takes {} passes where {} would do",
            whole(totals.passes / totals.requests),
            whole(totals.fewest_passes / totals.requests)
        ),
        Problem::HotAtomic => format!("has atomics that queue up for the same elements of `{name}`"),
        Problem::Repeated if is_one_address(counts) => {
            format!(
                "reads one address of `{name}`. That is no conflict, but every work-item makes the same loads"
            )
        }
        Problem::Repeated => {
            format!(
                "reads each element of `{name}` {} times in a work-group",
                at_least(profile, counts.uses_per_element)
            )
        }
        Problem::OneAddress if diagnosis.is_volatile => {
            format!("reads one address of `{name}` through volatile")
        }
        Problem::OneAddress if profile.gpu.one_address == OneAddress::AfterStore => format!(
            "reads one address of `{name}`, and an earlier store that may alias it keeps the compiler from one load for the \
             whole wave"
        ),
        Problem::OneAddress => format!("has all work-groups read one address of `{name}`"),
        Problem::ChannelConflict if counts.is_wave_in_one_channel() => {
            let pieces = counts.example.chunk_by(|a, b| a.1.abs_diff(b.1) <= counts.size.0);
            let apart = pieces.map(|piece| piece[0].1).next_tuple().map_or(0, |(a, b)| a.abs_diff(b));
            format!(
                "{verb} pieces of `{name}` that are {} apart, so all of a wave's lie in one memory channel",
                Bytes(apart).rounded()
            )
        }
        Problem::ChannelConflict => {
            let apart =
                counts.group_starts.windows(2).map(|pair| pair[0].abs_diff(pair[1])).next().unwrap_or(0);
            format!(
                "{verb} `{name}` {} apart in consecutive work-groups, which is one memory channel",
                Bytes(apart).rounded()
            )
        }
        _ => {
            format!("indexes the private array `{name}` at run time, which puts it in slow scratch memory")
        }
    }
}

pub fn why_untimed(profile: &Profile, why: &Untimed) -> String {
    match why {
        Untimed::Steers(place) => format!("its values steer {}", line_at(profile, *place)),
        Untimed::NoIdealForm => "no experiment stands for its cure".into(),
        Untimed::OtherDevice => "it is counted for another GPU".into(),
        Untimed::TooMany => "only the heaviest problems are timed".into(),
        Untimed::TooNoisy => "the times varied too much".into(),
        Untimed::Failed(reason) => format!("the experiment failed: {}", one_line(reason)),
    }
}

pub fn why_unfollowed(why: Unfollowed) -> &'static str {
    match why {
        Unfollowed::Assembly => "it is inline assembly",
        Unfollowed::BuiltIn => "the driver decides which addresses this function uses",
        Unfollowed::UnknownType => "the type of its pointer could not be worked out",
        Unfollowed::OutsideSample => "no work-group of the sample makes it",
        Unfollowed::OutOfBounds => "it goes outside its buffer or array. Check the sizes",
    }
}

/// Gives the cell in the column `if cured`.
pub fn gain(profile: &Profile, access: &ProfiledAccess) -> String {
    let Some(diagnosis) = access.diagnosis.map(|at| &profile.diagnoses[at]) else { return String::new() };
    match &diagnosis.cost {
        Err(_) => "not timed".into(),
        Ok(_) if diagnosis.is_harmless() => "harmless here".into(),
        Ok(cost) if cost.speedup < LEAST_GAIN => "with others".into(),
        Ok(cost) => match access.line_speedup.map(times).filter(|alone| *alone != times(cost.speedup)) {
            Some(alone) => format!("{} ({alone} alone)", times(cost.speedup)),
            None => times(cost.speedup),
        },
    }
}
