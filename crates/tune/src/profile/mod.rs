//! `clmembench profile`: traces a kernel's addresses, counts their conflicts, and times what those cost.

mod costs;
mod counting;
mod ideal;
mod instrument;
mod listing;
mod problems;
mod program;
mod registers;
mod request;
mod sample;
mod steering;
mod subject;
mod tracing;

pub use registers::arrays_in_scratch;

use crate::launch::TuneRequest;
use crate::launch::run::{Fault, Reference, Runner, original_failed};
use crate::launch::{Extent, Launch, Original};
use anyhow::{Result, anyhow, bail};
use base::Usage;
use base::text::shorten;
use base::units::Bytes;
use costs::Experiments;
use counting::Row;
use device::engine::{Connection, Failure};
use model::gpu::{Basis, Gpu};
use model::profile::{MemoryOperation, OutputCheck, Problem, Profile, ProfiledAccess, Sampling, Traffic};
use model::qualifiers::AddressSpace;
use model::refusal::Refusal;
use model::results::Status;
use model::tuning::Requirement;
use problems::Rules;
use source::syntax::Node;
use std::collections::BTreeSet;
use std::time::Duration;
use subject::Subject;
use tracing::Trace;

/// The instrumented kernel may be so many times slower than the original.
pub const WORST_SLOWDOWN: u32 = 100;
/// What a GPU's driver would choose, where a CPU's chooses thousands.
const USUAL_GROUP_SIZE: u64 = 256;
/// A launch has few work-items only if each has this much to do, and so could be split.
const LEAST_ACCESSES_EACH: f64 = 16.0;
/// A shorter launch is mostly its own overhead.
const LEAST_FILLED_NS: f64 = 20_000.0;
const STREAMED_USES: f64 = 1.5;
const RACE_LAUNCHES: usize = 4;

pub struct Settings {
    /// The default is the device itself, or for a CPU the first of the documented GPUs.
    pub like: Option<Gpu>,
    pub tolerance: f64,
    pub is_cold: bool,
    /// A launch that lasts this long gets the GPU reset.
    pub watchdog: Option<Duration>,
    pub loop_limit: Option<String>,
}

/// Fails for a kernel with too many accesses before it is built, which takes a driver up to a minute. Where the device's
/// macros have a say, that is left to [`profile`].
pub fn refuse_too_large(request: &TuneRequest) -> Result<()> {
    let Some(syntax) = request.syntax_on_any_device() else { return Ok(()) };
    // This count is quick, and leaves out the accesses that it takes longer to tell apart.
    let is_shared =
        |node: &Node| matches!(node.value_type().space, Some(AddressSpace::Global | AddressSpace::Local));
    let sites = syntax.kernel_nodes().filter(|node| node.is_element() && is_shared(node));
    if sites.count() > subject::MOST_SITES {
        bail!(
            "{} cannot be profiled, because {}",
            syntax.kernel().function_name(),
            Refusal::TooManySites(subject::MOST_SITES)
        );
    }
    Ok(())
}

pub fn profile(original: &Original, connection: Connection, settings: Settings) -> Result<Profile> {
    let kernel = &original.launch.kernel;
    original.syntax().map_err(|why| {
        anyhow!("{kernel} cannot be profiled, because {why}. `clmembench tune` may still speed it up")
    })?;
    if let Some(name) = original.local_memory_of_unknown_size() {
        bail!(Usage(format!(
            "`{name}` is in __local memory, whose size goes with the work-group's. Give --local"
        )));
    }
    let launch = with_group_size(original);
    let mut runner = Runner::new(connection, settings.is_cold);
    let mut reference = Reference::take(&mut runner, &launch, settings.tolerance).map_err(unfit)?;
    let longest = Duration::from_nanos(reference.first_ns) * WORST_SLOWDOWN;
    reference.require_time(&original.device, settings.watchdog, longest, "a traced one")?;
    runner.connection.timeout = runner.connection.timeout.max(longest);
    let traced = Traced::of(original, &launch, &mut runner, &mut reference, settings.like)?;
    Ok(Profile { loop_limit: settings.loop_limit, ..traced.timed(&mut runner, &reference)? })
}

/// A launch whose problems have been counted, and not yet timed.
pub struct Traced<'a> {
    original: &'a Original,
    subject: Subject<'a>,
    gpu: Gpu,
    trace: Trace,
    output: OutputCheck,
    rows: Vec<Row>,
    strays: BTreeSet<usize>,
    accesses: Vec<ProfiledAccess>,
    suspects: Vec<(Problem, Vec<usize>)>,
    traffic: Traffic,
}

impl<'a> Traced<'a> {
    pub fn of(
        original: &'a Original,
        launch: &'a Launch,
        runner: &mut Runner,
        reference: &mut Reference,
        like: Option<Gpu>,
    ) -> Result<Self> {
        let subject = original.syntax().and_then(|syntax| Subject::new(launch, syntax));
        let subject =
            subject.map_err(|why| anyhow!("{} cannot be profiled, because {why}", launch.kernel))?;
        let gpu = like.map_or_else(|| default_gpu(&mut runner.connection), Ok)?;
        let (trace, output) = trace(runner, reference, &subject)?;
        let (rows, strays) = counting::rows(&subject, &trace, &gpu);
        let problems = Rules { subject: &subject, trace: &trace, gpu: &gpu, rows: &rows }.problems();
        let accesses = listing::accesses(&subject, &trace, &rows);
        let suspects = listing::suspects(&accesses, &problems);
        let traffic = listing::traffic(&subject, &trace, &accesses);
        Ok(Self { original, subject, gpu, trace, output, rows, strays, accesses, suspects, traffic })
    }

    /// Gives each problem with its variable, the heaviest first.
    pub fn problems(&self) -> Vec<(Problem, String)> {
        self.suspects.iter().map(|(problem, rows)| (*problem, self.rows[rows[0]].variable.clone())).collect()
    }

    pub fn moved(&self) -> Bytes {
        self.traffic.moved
    }

    /// Whether the whole launch reads each element of a buffer about once at most.
    pub fn is_streamed(&self, buffer: &str) -> bool {
        let own = self.rows.iter().filter(|row| row.variable == buffer);
        let requested: f64 = own.map(|row| row.counts.totals.lanes * row.counts.size.0 as f64).sum();
        let position = self.subject.launch.inputs.iter().position(|input| input.name() == buffer);
        let footprint = position.and_then(|position| self.trace.footprints.get(&position));
        footprint.is_some_and(|footprint| requested < STREAMED_USES * footprint.touched.0 as f64)
    }

    pub fn timed(self, runner: &mut Runner, reference: &Reference) -> Result<Profile> {
        let Self { original, subject, gpu, trace, output, rows, strays, mut accesses, suspects, traffic } =
            self;
        let launch = subject.launch;
        let experiments = Experiments { subject: &subject, trace: &trace, rows: &rows, suspects: &suspects };
        let costs = experiments.time(runner, reference, traffic.moved)?;
        let is_this_device = gpu.basis == Basis::ThisDevice;
        let diagnoses = listing::diagnoses(&subject, &rows, &mut accesses, &suspects, &costs, is_this_device);

        let recorded = original.recorded_outputs.as_ref().filter(|_| original.is_on_captured_device());
        let files =
            subject.syntax.source().files.iter().map(|file| (file.name.clone(), file.text.to_string()));
        Ok(Profile {
            device: original.device.clone(),
            kernel: launch.kernel.clone(),
            files: files.collect(),
            work_items: launch.global.work_items(),
            sampling: Sampling {
                groups: trace.sample.plan.sample.all_groups,
                counted_groups: trace.sample.plan.sample.groups.len(),
                group_size: trace.group_size[..launch.global.0.len()].into(),
                is_group_size_given: original.launch.local.is_some(),
                is_thinned: trace.close_up.as_ref().is_some_and(|close_up| close_up.plan.is_thinned()),
            },
            ns: costs.ns,
            empty_launch_ns: runner.connection.empty_launch_ns(),
            traffic: Traffic { plain_read_ns: costs.plain_read_ns, ..traffic },
            has_few_work_items: has_few_work_items(launch, &accesses, &gpu)
                && launch.global == original.launch.global
                && (!is_this_device || costs.ns > LEAST_FILLED_NS),
            accesses,
            diagnoses,
            speedup_together: costs.together,
            not_covered: listing::not_covered(&subject, &trace, &rows, &strays),
            replay_difference: recorded.and_then(|recorded| reference.difference_from(runner, recorded)),
            output,
            loop_limit: None,
            gpu,
        })
    }
}

fn default_gpu(connection: &mut Connection) -> Result<Gpu> {
    let device = connection.found.device.clone();
    if device.is_cpu() {
        let [first, ..] = Gpu::documented();
        return Ok(first);
    }
    let measured = connection.capacity();
    let wave_lanes = match measured.wave_lanes {
        Some(lanes) => device.group_size(lanes.max(8)),
        None => connection.traits()?.wave_lanes,
    };
    Ok(Gpu::this_device(device.label(), wave_lanes, measured.units_in_use(&device)))
}

/// On a CPU, a launch that leaves the work-group size to the driver gets one that a GPU's might choose.
pub fn with_group_size(original: &Original) -> Launch {
    let mut launch = original.launch.clone();
    let is_free = original.syntax().is_ok_and(|syntax| syntax.require(Requirement::IndependentItems).is_ok());
    if launch.local.is_none() && is_free && original.device.is_cpu() {
        let mut room = USUAL_GROUP_SIZE.min(original.device.max_group_size.into());
        let mut sizes = Vec::new();
        for count in &launch.global.0 {
            let size = (1..=room).rfind(|size| count % size == 0).unwrap_or(1);
            sizes.push(size);
            room /= size;
        }
        launch.local = Some(Extent(sizes));
    }
    launch
}

pub fn unfit(fault: Fault) -> anyhow::Error {
    match fault {
        Fault::Driver(error) => original_failed(error),
        Fault::Overrun(name) => {
            anyhow!("the kernel as written writes outside `{name}`. Check its size against --global")
        }
        Fault::Race(difference) => anyhow!("the kernel's output varies: {difference}"),
    }
}

/// Fails unless the instrumented kernel gives the original's output, where the original has one output to give.
fn trace(runner: &mut Runner, reference: &mut Reference, subject: &Subject) -> Result<(Trace, OutputCheck)> {
    let check = if reference.changed().next().is_some() { OutputCheck::Same } else { OutputCheck::NoOutput };
    let difference = match tracing::trace(runner, reference, subject) {
        Err(failure) if failure.status == Status::WrongResult => failure,
        traced => return Ok((traced.map_err(untraceable)?, check)),
    };
    // What an atomic returns depends on which work-item comes first.
    let mut atomics = subject.sites.iter().filter(|site| site.operations == [MemoryOperation::Atomic]);
    let why = match reference.require_repeatable(runner, RACE_LAUNCHES) {
        Err(Fault::Race(_)) => "its output differs from one launch to the next".into(),
        Err(fault) => return Err(unfit(fault)),
        Ok(()) => match atomics.find(|site| site.node.is_used()) {
            Some(site) => format!("it uses what the atomic at {} returns", site.node.line()),
            None => bail!(
                "no profile is given, because with tracing {}. The kernel may have a race, or read memory that it has \
                 not written. If it only rounds differently, raise --tolerance",
                difference.reason
            ),
        },
    };
    let trace = tracing::trace(runner, &reference.without_outputs(), subject).map_err(untraceable)?;
    Ok((trace, OutputCheck::Unrepeatable(why)))
}

fn untraceable(failure: Failure) -> anyhow::Error {
    let log = failure.log().unwrap_or_default();
    let errors = log
        .lines()
        .filter(|line| line.contains("error"))
        .take(3)
        .map(|line| format!("\n{}", shorten(line, 300)));
    anyhow!(
        "the kernel could not be traced: {}. Try another --device; a CPU's will do, with --like{}",
        failure.reason,
        errors.collect::<String>()
    )
}

fn has_few_work_items(launch: &Launch, accesses: &[ProfiledAccess], gpu: &Gpu) -> bool {
    let work_items = launch.global.work_items();
    let made: f64 =
        accesses.iter().filter_map(ProfiledAccess::counts).map(|counts| counts.totals.lanes).sum();
    work_items < gpu.fewest_work_items() && made >= LEAST_ACCESSES_EACH * work_items as f64
}
