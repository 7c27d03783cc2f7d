//! Turns a winner's promises into what each launch is checked for.

use device::driver::Argument;
use model::qualifiers::AddressSpace;
use model::scalar::Kind;
use model::tuning::{Promise, Quantity};
use protocol::plan::{InPlace, Need};
use tune::launch::{Content, Input, Launch};

/// What every rewrite takes for granted, with no promise: that buffers are apart unless the capture saw them overlap, and that
/// `__local` memory is as it was.
pub fn usual(launch: &Launch) -> Vec<Need> {
    let of_input = |(at, input): (usize, &Input)| match input.content {
        Content::Argument(Argument::Local(_)) => Some(same(at, input)),
        Content::Memory { .. } | Content::Argument(Argument::Null) if !launch.is_shared(at) => {
            Some(Need::Unshared { argument: at })
        }
        _ => None,
    };
    launch.inputs.iter().enumerate().filter_map(of_input).collect()
}

/// That an argument has the value or the size that it had.
pub fn same(argument: usize, input: &Input) -> Need {
    let sized = |bytes: u64| Need::Bytes { argument, least: bytes as usize, most: bytes as usize };
    match &input.content {
        Content::Argument(Argument::Value(bytes)) => Need::Value { argument, bytes: bytes.clone() },
        Content::Argument(Argument::Local(size)) => sized(size.0),
        // A launch file does not have the size of a buffer that lies in another.
        Content::Same(..) => Need::Bytes { argument, least: 1, most: usize::MAX },
        _ => sized(input.bytes().0),
    }
}

/// `None` if a launch cannot be checked for it.
pub fn of_promise<'a>(promise: &'a Promise, launch: &Launch) -> Option<Vec<Need>> {
    let inputs = || launch.inputs.iter().enumerate();
    let named = |name: &String| inputs().find(|(_, input)| input.name() == name);
    let of_quantity = |quantity: &Quantity| match *quantity {
        Quantity::Argument(at) => same(at, &launch.inputs[at]),
        Quantity::Group => Need::Group,
        Quantity::Range => Need::Range,
        Quantity::Offset => Need::Offset,
    };
    match promise {
        Promise::NoAlias(names) => {
            names.iter().map(|name| Some(Need::Unshared { argument: named(name)?.0 })).collect()
        }
        Promise::ApartOrInPlace(buffer, alike) => {
            let position = |name| named(name).map(|(at, _)| at);
            let pair = |names: &'a [String; 2]| Some([position(&names[0])?, position(&names[1])?]);
            let alike = alike.iter().map(|each| {
                Some(InPlace {
                    argument: position(&each.other)?,
                    equal: each.equal.iter().map(pair).collect::<Option<_>>()?,
                })
            });
            Some(vec![Need::ApartOrInPlace {
                argument: position(buffer)?,
                alike: alike.collect::<Option<_>>()?,
            }])
        }
        // Only a launch like the one that was checked is replaced, and only with `--reorder-sums`.
        Promise::AnyGroupSize => {
            let is_count = |input: &Input| {
                let is_value = matches!(input.content, Content::Argument(Argument::Value(_)));
                is_value && input.element.fields.iter().any(|field| field.scalar.kind != Kind::Float)
            };
            let counts = inputs().filter(|(_, input)| is_count(input)).map(|(at, input)| same(at, input));
            Some(counts.chain([Need::Group, Need::Range]).collect())
        }
        Promise::ConstantLimit { buffer, .. } => {
            let is_constant = |input: &Input| {
                input.name() == buffer || input.parameter.qualifiers.space == AddressSpace::Constant
            };
            let at_most = |(argument, input): (usize, &Input)| Need::Bytes {
                argument,
                least: 0,
                most: input.bytes().0 as usize,
            };
            Some(inputs().filter(|(_, input)| is_constant(input)).map(at_most).collect())
        }
        // The kernel might read further in a longer buffer.
        Promise::Length { buffer, .. } => named(buffer).map(|(at, input)| vec![same(at, input)]),
        Promise::Aligned { buffer, to, .. } => {
            named(buffer).map(|(argument, _)| vec![Need::Aligned { argument, to: to.0 as usize }])
        }
        &Promise::Multiple { dimension, of } => Some(vec![Need::Multiple { dimension, of: of as usize }]),
        // It was tested on this driver, which may compile again for another group.
        Promise::BarriersInBranch => Some(vec![Need::Group]),
        // Every launch is held to the `__local` sizes that were tuned, and to whole groups unless it is that launch.
        Promise::GroupSize(_) | Promise::WholeGroups => Some(vec![Need::Group]),
        Promise::ElementsEach { reads, .. } => {
            Some(reads.iter().chain([&Quantity::Group]).map(of_quantity).collect())
        }
        Promise::Holds { reads, .. } => Some(reads.iter().map(of_quantity).collect()),
        Promise::HasElement { buffer, .. } => named(buffer).map(|(argument, input)| {
            vec![Need::Bytes { argument, least: input.bytes().0 as usize, most: usize::MAX }]
        }),
        // OpenCL leaves it undefined what a kernel sees of a store that the host or another kernel makes meanwhile.
        Promise::Unchanging(buffer) => named(buffer).map(|(argument, _)| vec![Need::Unshared { argument }]),
        // The user allows this with a flag.
        Promise::SumOrder(_) | Promise::EitherZero(_) => Some(Vec::new()),
        // The tuned kernel reads the program's own buffer.
        Promise::Copied(_) => Some(Vec::new()),
        // These hold for the device and the build that were tuned, and no other is replaced.
        Promise::LocalMemory(_)
        | Promise::LocalRoom(_)
        | Promise::SharedHeader(_)
        | Promise::Condition { .. }
        | Promise::SameMacros(_)
        | Promise::OneFlip
        | Promise::SameBuild => Some(Vec::new()),
    }
}
