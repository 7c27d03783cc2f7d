//! `clmembench profile`: traces a kernel, counts what it does, and finds by experiment where its time goes.

mod account;
mod bounds;
mod census;
mod costs;
mod counting;
mod experiments;
mod ideal;
mod instrument;
mod listing;
mod merging;
mod problems;
mod program;
mod request;
mod sample;
mod shapes;
mod signs;
mod steering;
mod subject;
mod tracing;

use crate::launch::TuneRequest;
use crate::launch::run::{Builders, Fault, Reference, Runner, original_failed};
use crate::launch::{Extent, Launch, Optimizer, Original};
use crate::registers::spilled_bytes;
use account::Account;
use anyhow::{Result, anyhow, bail};
use base::Usage;
use base::text::shorten;
use base::units::Bytes;
use counting::Row;
use device::engine::host::build_helpers;
use device::engine::{Connection, Failure};
use experiments::Bench;
use model::gpu::{Basis, Gpu};
use model::profile::*;
use model::qualifiers::AddressSpace;
use model::refusal::Refusal;
use model::results::Status;
use model::tuning::Requirement;
use problems::Rules;
use signs::USUAL_GROUP_SIZE;
use source::syntax::{Lines, Node};
use std::collections::HashMap;
use std::time::Duration;
use subject::Subject;
use tracing::{Footprint, Trace};

/// The instrumented kernel may be so many times slower than the original.
pub const WORST_SLOWDOWN: u32 = 100;
const STREAMED_USES: f64 = 1.5;
const RACE_LAUNCHES: usize = 4;
/// More workers would take longer to start than they save on the few builds of a profile.
const MOST_BUILDERS: usize = 4;

pub struct Settings {
    /// The GPU that is counted for.
    pub gpu: Gpu,
    /// If that is not the device, this is what its compiler reports of spills, or why it could not be asked.
    pub spills: Result<Option<String>, String>,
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
    let helpers =
        if settings.gpu.basis == Basis::ThisDevice { build_helpers().min(MOST_BUILDERS) } else { 0 };
    let mut builders = Builders::new(&runner.connection, helpers);
    let (reference, traced) = builders.start_during(|| {
        let mut reference = Reference::take(&mut runner, &launch, settings.tolerance).map_err(unfit)?;
        let longest = Duration::from_nanos(reference.first_ns) * WORST_SLOWDOWN;
        reference.require_time(&original.device, settings.watchdog, longest, "a traced one")?;
        runner.connection.timeout = runner.connection.timeout.max(longest);
        let traced = Traced::of(original, &launch, &mut runner, &mut reference, settings.gpu)?;
        anyhow::Ok((reference, traced))
    })?;
    let spills = settings.spills.clone().unwrap_or_default();
    Ok(Profile {
        loop_limit: settings.loop_limit,
        spills_unknown: settings.spills.err(),
        ..traced.timed(&mut runner, &mut builders, &reference, spills)?
    })
}

/// A launch whose problems have been counted, and not yet timed.
pub struct Traced<'a> {
    original: &'a Original,
    subject: Subject<'a>,
    gpu: Gpu,
    trace: Trace,
    output: OutputCheck,
    rows: Vec<Row>,
    footprints: HashMap<usize, Footprint>,
    not_covered: Vec<(Whereabouts, Unfollowed)>,
    accesses: Vec<ProfiledAccess>,
    /// Each problem of a variable comes with its rows, the heaviest first.
    suspects: Vec<(Problem, Vec<usize>)>,
    traffic: Traffic,
}

impl<'a> Traced<'a> {
    pub fn of(
        original: &'a Original,
        launch: &'a Launch,
        runner: &mut Runner,
        reference: &mut Reference,
        gpu: Gpu,
    ) -> Result<Self> {
        let subject = original.syntax().and_then(|syntax| Subject::new(launch, syntax));
        let subject =
            subject.map_err(|why| anyhow!("{} cannot be profiled, because {why}", launch.kernel))?;
        let (trace, output) = trace(runner, reference, &subject)?;
        let (rows, strays) = counting::rows(&subject, &trace, &gpu);
        let footprints = counting::footprints(&subject, &trace, &rows);
        let problems =
            Rules { subject: &subject, footprints: &footprints, gpu: &gpu, rows: &rows }.problems();
        let accesses = listing::accesses(&subject, &trace, &rows);
        Ok(Self {
            suspects: listing::suspects(&accesses, &problems),
            traffic: listing::traffic(&subject, &footprints, trace.footprints.is_some(), &accesses),
            not_covered: listing::not_covered(&subject, &trace, &rows, &strays),
            original,
            subject,
            gpu,
            trace,
            output,
            rows,
            footprints,
            accesses,
        })
    }

    fn is_for_this_device(&self) -> bool {
        self.gpu.basis == Basis::ThisDevice
    }

    /// Whether the whole of the user's launch was traced.
    fn is_whole(&self) -> bool {
        self.subject.launch.global == self.original.launch.global
    }

    fn launch_suspects(&self, spills: Option<String>) -> Vec<LaunchDiagnosis> {
        let by_driver = spilled_bytes(self.original).filter(|_| self.is_for_this_device());
        let by_driver =
            by_driver.map(|bytes| format!("the driver reports {bytes} of private memory for each work-item"));
        self.signs(spills.or(by_driver))
    }

    /// The problems of the launch's shape that are suspected, each with whether the counts alone show it.
    pub fn launch_problems(&self) -> Vec<(Problem, bool)> {
        self.launch_suspects(None).iter().map(|each| (each.sign.problem(), each.is_plain)).collect()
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
        let footprint = position.and_then(|position| self.footprints.get(&position));
        footprint.is_some_and(|footprint| requested < STREAMED_USES * footprint.touched.0 as f64)
    }

    pub fn timed(
        self,
        runner: &mut Runner,
        builders: &mut Builders,
        reference: &Reference,
        spills: Option<String>,
    ) -> Result<Profile> {
        let mut bench = Bench { runner, builders, reference, build_time: self.original.build_time };
        let Account { times, costs, launch_diagnoses, other_gain } =
            Account::of(&self, self.launch_suspects(spills), &mut bench)?;
        let goes_by_time = self.is_for_this_device();
        let Self {
            original,
            subject,
            gpu,
            trace,
            output,
            rows,
            not_covered,
            mut accesses,
            suspects,
            traffic,
            ..
        } = self;
        let launch = subject.launch;
        let diagnoses = listing::diagnoses(&subject, &rows, &mut accesses, &suspects, &costs, goes_by_time);
        let recorded = original.recorded_outputs.as_ref().filter(|_| original.is_on_captured_device());
        Ok(Profile {
            device: original.device.clone(),
            kernel: launch.kernel.clone(),
            files: Lines::of(subject.syntax).files(),
            work_items: launch.global.work_items(),
            sampling: Sampling {
                groups: trace.groups(),
                counted_groups: trace.sample.plan.sample.groups.len(),
                group_size: trace.group_size[..launch.global.0.len()].into(),
                is_group_size_given: original.launch.local.is_some(),
                is_thinned: trace.is_thinned(),
            },
            times,
            traffic,
            accesses,
            diagnoses,
            speedup_together: costs.together,
            launch_diagnoses,
            other_gain,
            spills_unknown: None,
            not_covered,
            replay_difference: recorded.and_then(|recorded| reference.difference_from(runner, recorded)),
            output,
            loop_limit: None,
            gpu,
        })
    }
}

/// On a CPU, a launch that leaves the work-group size to the driver gets one that a GPU's might choose.
pub fn with_group_size(original: &Original) -> Launch {
    let mut launch = original.launch.clone();
    let is_free = original.syntax().is_ok_and(|syntax| syntax.require(Requirement::IndependentItems).is_ok());
    if launch.local.is_none() && is_free && original.device.is_cpu() {
        let mut room = USUAL_GROUP_SIZE.min(original.group_limit);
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
    let failure = match tracing::trace(runner, reference, subject, Optimizer::AsAsked) {
        Err(failure) if matches!(failure.status, Status::WrongResult | Status::Crashed) => failure,
        traced => return Ok((traced.map_err(untraceable)?, check)),
    };
    // A CPU's compiler makes loops of the work-items, and PoCL's gets that wrong for some barriers under conditions.
    if runner.connection.found.device.is_cpu()
        && let Ok(trace) = tracing::trace(runner, reference, subject, Optimizer::Off)
    {
        return Ok((trace, check));
    } else if failure.status == Status::Crashed {
        return Err(untraceable(failure));
    }
    if let Some(lenient) = reference.with_rounded_sums()
        && let Ok(trace) = tracing::trace(runner, &lenient, subject, Optimizer::AsAsked)
    {
        let why = "it adds rounded floats in integers, which another build rounds otherwise";
        return Ok((trace, OutputCheck::Unrepeatable(why.into())));
    }
    // What an atomic returns depends on which work-item comes first.
    let mut atomics = subject.sites.iter().filter(|site| site.operations == [MemoryOperation::Atomic]);
    let why = match reference.require_repeatable(runner, RACE_LAUNCHES) {
        Err(Fault::Race(_)) => "its output differs from one launch to the next".into(),
        Err(fault) => return Err(unfit(fault)),
        Ok(()) if reference.leeways.iter().any(|leeway| leeway.integer_slack > 0) => {
            "its output differs slightly from one launch to the next".into()
        }
        Ok(()) => match atomics.find(|site| site.node.is_used()) {
            Some(site) => format!("it uses what the atomic at {} returns", site.node.line()),
            None => bail!(
                "no profile is given, because with tracing {}. The kernel may have a race, or read memory that it has \
                 not written. If it only rounds differently, raise --tolerance",
                failure.reason
            ),
        },
    };
    let trace = tracing::trace(runner, &reference.without_outputs(), subject, Optimizer::AsAsked)
        .map_err(untraceable)?;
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
        "the kernel could not be traced: {}. Counting works on any --device, so try another, with --like{}",
        failure.reason,
        errors.collect::<String>()
    )
}
