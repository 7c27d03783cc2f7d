//! Says why a launch was not recorded, or not replaced.

use model::captured::Unusable;
use protocol::refusal::{NotRecorded, Passed, Refusal};
use serde::Serialize;
use serde_json::{Value, json};

/// The name by which a script can tell one reason from another.
pub fn code(why: impl Serialize) -> Value {
    match json!(why) {
        Value::Object(with_details) => json!(with_details.keys().next()),
        name => name,
    }
}

fn refused(why: Refusal) -> &'static str {
    match why {
        Refusal::LeftOut => "it was left out by --kernel",
        Refusal::Binary => {
            "it was built from a binary or SPIR-V. If the program caches its binaries, clear that cache"
        }
        Refusal::SpirV => "it was built from SPIR-V, so it has no source",
        Refusal::BuiltIn => "it is built into the device, so it has no source",
        Refusal::DiffersByDevice => "its program was built in different ways for different devices",
        Refusal::HeaderInDoubt => {
            "a header is both in the working folder and in an -I folder, and the driver does not show which it takes"
        }
        Refusal::OldDriver => "a driver for OpenCL 1.1 or earlier does not describe its arguments",
        Refusal::NotDescribed => "the driver does not describe its arguments",
        Refusal::DeviceQueue => "it launches other kernels from the device",
        Refusal::SharedVirtualMemory => "it uses shared virtual memory",
        Refusal::UnifiedMemory => "it uses Intel's unified shared memory",
        Refusal::DeviceAddress => "it takes a buffer by its address on the device",
        Refusal::ExecInfo => "it has a clSetKernelExecInfo setting that a second kernel would lack",
        Refusal::NotSet => "an argument was set through a vendor's extension",
        Refusal::NotCopied => "an argument is a pipe or another object that cannot be copied",
        Refusal::Empty => "its range is empty, so it does nothing",
        Refusal::Enough => "enough other launches of this kernel were recorded",
    }
}

pub fn not_recorded(why: &NotRecorded) -> String {
    match why {
        NotRecorded::Refused(why) => refused(*why).into(),
        NotRecorded::OverLimit => "its data did not fit in --max-disk".into(),
        NotRecorded::NoHostMemory => "the host has no memory for a copy of its data".into(),
        NotRecorded::NoDeviceMemory => "the device has no memory for a copy of its data".into(),
        NotRecorded::CopyRefused(code) => format!("the driver would not copy its data (error {code})"),
        NotRecorded::LaunchRefused(code) => format!("the driver refused it (error {code})"),
        NotRecorded::LaunchFailed(code) => format!("it failed, or an event before it did (error {code})"),
        NotRecorded::BehindUserEvent => {
            "it waited for a user event, with sizes that a driver may refuse".into()
        }
        NotRecorded::Crowded => "too much data of earlier launches was still on its way".into(),
        NotRecorded::SharedImage => "it writes to memory that an image shares with another argument".into(),
        NotRecorded::EndedFirst => {
            "the program ended before the launch had run and its data was written".into()
        }
        NotRecorded::NotWritten(error) => format!("its files could not be written: {error}"),
        NotRecorded::UnknownValue(name) => format!("the value of `{name}` is unknown"),
        NotRecorded::UnknownSampler(name) => format!("the sampler `{name}` has a mode that tune cannot make"),
        NotRecorded::UnknownImage(name) => {
            format!("the image `{name}` has a type or format that tune cannot make")
        }
    }
}

pub fn passed(why: Passed, parameters: &[String]) -> String {
    match why {
        Passed::Unknown(why) => refused(why).into(),
        Passed::NotTuned => "the capture has no faster variant of it".into(),
        Passed::OtherBuild => "its source, headers or options are not those that were tuned".into(),
        Passed::OtherDevice => "it was tuned on another device or driver version".into(),
        Passed::NotBuilt => "the tuned kernel does not build".into(),
        Passed::Task => "it was launched by clEnqueueTask".into(),
        Passed::OtherGroup => "its work-group size is not the one that was tuned".into(),
        Passed::OtherRange => "its global size or offset is not the one that was tuned".into(),
        Passed::NoMultiple { dimension, of } => {
            format!("its size in dimension {dimension} is no multiple of {of}")
        }
        Passed::OtherValue(at) => format!("`{}` has another value than was tuned", parameters[at]),
        Passed::OtherSize(at) => format!("`{}` has another size than was tuned", parameters[at]),
        Passed::Shared(at) => format!("`{}` shares memory with another argument", parameters[at]),
        Passed::Misaligned(at, to) => format!("`{}` is not aligned to {to} bytes", parameters[at]),
        Passed::Sizes => "its dimensions or sizes do not fit the tuned kernel's work-groups".into(),
        Passed::LaunchRefused => "the driver refused the tuned launch".into(),
        Passed::Outdated => "it was tuned by an earlier version of clmembench".into(),
        Passed::ReordersSums => {
            "its tuned kernel adds floats in another order, which needs --reorder-sums".into()
        }
        Passed::Checked => "the tuned kernel was checked against it".into(),
        Passed::Unchecked => "its sizes or values change too often for each to be checked".into(),
        Passed::NotRepaid => {
            "its data is so large that checking the tuned kernel would cost too much of what that saves"
                .into()
        }
        Passed::Differed => "a check found that the tuned kernel's output differs".into(),
        Passed::MayNotWait => {
            "it needs a check or a build, which could wait for ever on a callback or a user event".into()
        }
        Passed::NotCompared => "the tuned kernel could not be checked on copies of its data".into(),
        Passed::Varies => {
            "its own output varies from run to run, so the tuned kernel cannot be checked".into()
        }
    }
}

pub fn unusable(why: &Unusable) -> String {
    match why {
        Unusable::Source(why) => why.to_string(),
        Unusable::Headers => "its headers cannot be followed".into(),
        Unusable::AsksForHeaders => {
            "its source uses __has_include with -I folders, which `apply` does not keep".into()
        }
        Unusable::OwnVariables => {
            "its program has __global variables, which a second program would not share".into()
        }
        Unusable::Prints => "it calls printf, whose output each check would repeat".into(),
        Unusable::Rearranged(name) => format!("it stores `{name}` in another order"),
        Unusable::NewArgument(name) => format!("only the program can give it `{name}`"),
        Unusable::OnlyBuffers => "it gains only by how the program makes its buffers".into(),
        Unusable::Sizes => "its sizes do not follow from the program's".into(),
        Unusable::Unchecked => "a launch cannot be checked for one of its conditions".into(),
    }
}
