//! What checking a launch found.

/// Why nothing can be recommended, whatever the times.
#[derive(Clone)]
pub enum Obstacle {
    /// How a run of the original differed from its first.
    Race(String),
    /// The argument outside whose buffer it wrote.
    Overrun(String),
    Oclgrind(OclgrindMessage),
    /// It keeps this in `__local` memory, whose size cannot follow a work-group size that the driver chooses.
    UnknownGroupSize(String),
    /// How its output differs from the one that was captured on this device.
    IncompleteCapture(String),
    /// This output would match almost any mistake, with every input that was tried.
    WeakOutput(String, Weakness),
}

/// How the original's output compares with the program's own.
#[derive(Clone, PartialEq)]
pub enum Replay {
    NotCaptured,
    NotCompared,
    Matches,
    Differs(String),
}

/// What a winner also matched the original with.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Check {
    OtherData,
    /// Inputs for which the output is not weak.
    TellingData,
    OtherValue(String, i128),
    /// The original fails with every other value that was tried.
    NoOtherValue,
    /// A smaller global size, at this offset if there is one.
    OtherSize(Vec<u64>, Option<Vec<u64>>),
    /// It builds with this many of its conditions flipped, one at a time.
    OtherBranches(usize),
    OtherLaunches {
        passed: usize,
        of: usize,
    },
}

/// Why an output would match almost any mistake.
#[derive(Clone, Copy)]
pub enum Weakness {
    NotFinite,
    OneValue,
    /// It may be right that the output is sparse, so this alone is no obstacle.
    MostlyOneValue,
}

#[derive(Clone)]
pub struct OclgrindRun {
    pub messages: Vec<OclgrindMessage>,
    pub coverage: Coverage,
}

#[derive(Clone)]
pub struct OclgrindMessage {
    pub text: String,
    pub severity: Severity,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Race,
    Fault,
    Warning,
}

/// How much of a launch Oclgrind ran.
#[derive(Clone)]
pub enum Coverage {
    All,
    EndsAndMore,
    /// Its first and last work-groups, since races are looked for only in buffers of up to this size.
    Ends(base::units::Bytes),
    PartOfOneGroup,
    Nothing(String),
}

impl OclgrindRun {
    /// The gravest message that shows the kernel to be wrong.
    pub fn fault(&self) -> Option<&OclgrindMessage> {
        let faults = self.messages.iter().filter(|message| message.severity != Severity::Warning);
        faults.min_by_key(|message| message.severity)
    }
}
