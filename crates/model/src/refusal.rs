//! Why a source cannot be followed, or a rewrite cannot be made.

use std::fmt::{self, Display};

/// Declares each refusal together with its sentence.
macro_rules! refusals {
    ($($name:ident $(($($detail:ident: $type:ty),*))? = $sentence:literal,)*) => {
        /// A variant's name is its code in JSON.
        #[derive(Clone, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
        #[strum(serialize_all = "kebab-case")]
        pub enum Refusal {
            $($name $(($($type),*))?,)*
        }

        impl Display for Refusal {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                match self {
                    $(Self::$name $(($($detail),*))? => write!(formatter, $sentence),)*
                }
            }
        }
    };
}

refusals! {
    // The step is of no use for this launch, so no gain is lost.
    AsWritten = "this is the kernel as written",
    DoesNotFit = "it does not fit the global size",
    PastDeviceLimit(why: String) = "{why}",
    OtherPromises = "after the other steps, it would need other promises",

    // The search did not get to it.
    LeftOut(flag: &'static str) = "left out by {flag}",
    Interrupted = "the search was interrupted",
    OutOfTime = "the budget ran out; raise --budget",
    Varies = "the program's other launches of this kernel have other values or sizes",
    Failed(why: String) = "{why}",

    // The source cannot be followed.
    NotPreprocessed(why: String) = "{why}",
    NoDefinition(name: String) = "the definition of {name} could not be parsed",
    TooDeep(line: String, most: String) = "the code at {line} has over {most} operators or statements within each other",
    NotParsed(line: String) = "the code at {line} could not be parsed",
    OtherParameters(name: String) = "the driver reports other parameters for {name} than its source shows",
    UnforeseenWrite(name: String) = "the kernel writes `{name}`, which our reading of the source does not show",
    OtherArguments = "it takes other arguments",
    NotInSource(name: String) = "{name} is not in the source",
    NotDefined(name: String) = "{name} is not defined in this build",
    TooManySites(most: usize) = "it has over {most} accesses or calls",

    // It cannot be edited.
    MadeByMacro = "the code to change is made by the preprocessor in a way that cannot be edited",
    OutsideFolder(name: String) = "it needs a change to {name}, which is outside the folder that a diff covers",
    EditsCollide = "two changes fall on the same text",
    KernelIsCalled(name: String, other: String, line: String) = "{name} calls {other} at {line}, with arguments of its own",
    NameTaken(name: String) = "the source already uses the name {name}",
    ChangesOtherKernel(name: String) = "it would change the kernel {name} too",
    TooManyCopies = "too many helpers would have to be copied",
    HelperMacros(name: String) = "{name} would have to be copied, and its macros mean something else beside the kernel",
    StaysInKernel(name: String, line: String) = "{name} at {line} has to stay in the kernel itself",
    SharedDeclaration(line: String) = "it shares a declaration with another variable, at {line}",
    OpaqueTypedef(line: String) = "its type is a typedef that cannot be written out, at {line}",
    UsesPosition(name: String, line: String) = "a change to the text would change {name} at {line}",
    MovesPastDefinition(name: String) = "code would have to move past a definition of {name}",
    Shadowed(name: String, line: String) = "{name} means something else at {line}",
    SeveralArrays = "several arrays have that name",

    // A buffer or an array is used in a way that the rewrite does not cover.
    SharedBuffer = "its buffer is passed for another argument too",
    MayBeWritten(line: String) = "the kernel may write it, at {line}",
    LostAndMayBeWritten(line: String) = "the pointer cannot be followed past {line}, so it may be written",
    PointerLost(line: String) = "the pointer cannot be followed past {line}",
    MixedPointers(line: String) = "it meets another pointer, at {line}",
    NeedsItsSpace(name: String, line: String) = "{name} at {line} needs it in its present address space",
    FixedPointer(name: String) = "the pointer `{name}` cannot be moved as it is declared",
    Reinterpreted(line: String) = "it is taken for another type, at {line}",
    PointerMoved(line: String) = "the kernel moves the pointer, at {line}",
    InnerPointerMoved(line: String) = "a pointer into it is moved, at {line}",
    ThroughPointer = "it is reached through a pointer",
    MayBeNull(line: String) = "it may be null, since the kernel tests it at {line}",
    PassedToHelper(line: String) = "it is passed to a helper, at {line}",
    Volatile = "it is volatile",
    VolatilePointer(line: String) = "a volatile pointer may lead into it, at {line}",
    Awaited(line: String) = "the loop at {line} may be waiting for it to change",
    UnknownIndex(line: String) = "its index at {line} cannot be worked out",
    WideAccess(name: String, line: String) = "{name} at {line} takes several elements at once",
    UnknownAccess(line: String) = "the access at {line} cannot be followed",
    IndexHasEffect(line: String) = "an index at {line} may have a side effect",
    MayBeMisaligned(line: String) = "the source does not show that the address at {line} is aligned",
    RaggedRows(size: String, row_bytes: String) = "its {size} are no whole number of rows of {row_bytes} B",
    FlatUse(line: String) = "it may be taken for one long row, at {line}",
    MayLeaveRow(line: String) = "the source does not show that the index at {line} stays within its row",
    NoSize = "it has no size",
    SizeTakenAt(line: String) = "the kernel takes its size, at {line}",
    SizeTaken = "the kernel takes its size",
    MixedElements = "its elements have no one size",
    NoPlainRow = "it is no plain row of a fixed size",
    NotZeroed = "it starts with other values than zero",
    NoOwnParts = "its work-items have no parts of their own",
    NoOwnRows = "its work-items have no rows of their own",
    UnknownRowLength = "the length of its rows cannot be worked out",
    NoRowAndColumn(line: String) = "the index at {line} has no plain row and column",
    OddStruct = "its struct is a union or packed, or has a nameless struct or a matrix in it",
    NotOneMember(line: String) = "the access at {line} is not plainly to one member",

    // The work-items cannot be arranged in another way.
    FixedGroup(why: Box<Refusal>) = "{why}. If a macro sets the size, give its values with --param",
    VaryingDimension(name: String, line: String) = "{name} at {line} has no constant dimension",
    UsesLanes(name: String, line: String) = "it uses {name} at {line}",
    DependsOnGroup(name: String, line: String) = "its work-items depend on their group, through `{name}` at {line}",
    Waits(line: String) = "the loop at {line} may be waiting for another work-item",
    RequiredGroup = "it has reqd_work_group_size",
    FixedLanes(line: String) = "the test at {line} is written for groups of one size",
    FixedArray(name: String, line: String) = "{name} at {line} is sized for one group",
    ResultForEachGroup(line: String) = "each group has a result of its own, at {line}, which another size would change",
    BarrierMayDiffer(line: String) = "not every work-item of the new group may get to {line}",
    OutsideTurns(line: String) = "every new work-item would repeat what happens at {line}",
    UnusedDimension(name: String) = "the kernel does not use dimension {name}",
    ThreeDimensions = "the launch has three dimensions",
    NoGroupSize = "the launch leaves the size of a work-group to the driver",
    UnknownLocalSize = "the size of the kernel's own __local memory could not be found",
    ChangesArgument = "the kernel changes an argument",
    InSwitch(line: String) = "it is within the switch at {line}",
    MayBeSkipped(line: String) = "the kernel may jump past it, at {line}",
    NotTogether = "its work-items no longer load it together",
    SharedStores(name: String) = "the work-items of a group would have to wait for each other's stores to {name}",
    IdOutsideLoop(line: String) = "the work-item's id matters outside the loop too, at {line}",
    IdInHelper(line: String) = "a helper asks for the work-item's id, at {line}",

    // A loop is not of the kind that the rewrite needs.
    NoLoop = "the kernel has no loop of its own over the elements",
    NoRowLoop = "no loop of the kernel counts its way along a row",
    NoSumLoop = "no loop counts its way through a long sum, minimum or count",
    TooManyLoops(most: String) = "the kernel has over {most} loops that may be long",
    NoTurns(line: String) = "the work-items do not plainly take turns at the loop at {line}",
    NoRunLoop = "no loop of the kernel counts its way along a run",
    NotRuns(line: String) = "the loop at {line} does not walk one run after another",
    FixedEnd(line: String) = "the end of the run at {line} cannot be moved",
    UsedOutsideLoop(name: String, line: String) = "the kernel uses {name} outside the loop too, at {line}",
    NarrowCounter(name: String) = "the counter {name} is too narrow for such steps",
    VaryingLoop(line: String) = "the loop at {line} does not count to one end for all work-items",
    DataDependentLoop(line: String) = "the length of the loop at {line} may depend on the data",
    MoreThanSums(line: String) = "the loop at {line} does more than sum",
    EarlyExit(line: String) = "the loop may end early, at {line}",
    CarriedDependence(line: String) = "an iteration of the loop may depend on an earlier one, at {line}",
    CallHasEffect(line: String) = "the call at {line} does more than give a value",
    ConditionalStore(line: String) = "the store at {line} is not always made",
    MayMeet(name: String) = "one iteration may store an element of {name} that another uses",
    UnknownType(name: String) = "the type of {name} is not known",
    ReadsChanged(line: String, name: String) = "the loop at {line} reads {name}, which the kernel changes",
    ReadsWritten(name: String) = "the loop reads {name}, which the kernel writes",
    IndirectLoad(line: String) = "the load at {line} does not follow the ids and counters alone",
    ConditionalLoad(line: String) = "the test at {line} decides what is loaded",
    NoPlainBound(line: String) = "the test at {line} is no plain bound",
    UnknownLoad(line: String) = "the load at {line} cannot be followed",
    NothingShared(line: String) = "work-items share no row, column or neighbourhood in the loop at {line}",
    Repeated(line: String) = "every work-item of a group would repeat what happens at {line}",
    OwnSumUsed(name: String) = "each work-item's own {name} is used, so it has to keep its run",

    // The atomics cannot be combined.
    OtherAccess(line: String) = "the access at {line} is no atomic sum, minimum, maximum or mask of a whole element",
    AtomicResultUsed(line: String) = "the kernel uses what the atomic at {line} returns",
    MixedAtomics = "atomics of different kinds may meet at one element",
    SeveralHelpers = "several helpers add to it",
    HelperNotCalled = "nothing calls the helper",
}

impl Refusal {
    pub fn code(&self) -> &'static str {
        self.into()
    }

    pub fn may_lose_a_gain(&self) -> bool {
        !matches!(self, Self::AsWritten | Self::DoesNotFit | Self::OtherPromises | Self::PastDeviceLimit(_))
    }
}
