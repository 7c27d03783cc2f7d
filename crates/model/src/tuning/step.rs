//! One change to a launch, and what it asks of the user.

use crate::layout::Layout;
use crate::profile::Problem;
use crate::refusal::Refusal;
use base::units::Bytes;
use std::collections::BTreeMap;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Rewrite {
    pub name: &'static str,
    /// Whether the kernel stays right with the user's launch code as it is.
    pub is_drop_in: bool,
    pub role: Role,
    /// Where the profile finds one of these, it is tried first.
    pub cures: &'static [Problem],
    pub requires: &'static [Requirement],
    /// Why it can make a kernel faster.
    pub why: &'static str,
}

/// What has to be proved of the whole kernel before a rewrite is offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Requirement {
    /// No other code calls the kernel.
    NoCaller,
    /// Every work-item function is given a constant dimension.
    ConstantDimensions,
    /// Nothing depends on which work-items run in step.
    NoLanes,
    /// No work-item waits in a loop for another's store.
    NoWaiting,
    /// It has no `reqd_work_group_size`.
    AnyGroupSize,
    /// Each work-item does the same, whatever group it is in.
    IndependentItems,
    /// Its body can become a helper.
    MovableBody,
    /// No macro, type or enumerator is defined within it, so its text means the same anywhere in it.
    SteadyNames,
    /// Each macro has one meaning throughout the kernel and its helpers, and no enumerator hides a variable.
    OneMeaning,
    /// No macro gives another meaning to `barrier`, a work-item function or the type of an index. Every change to
    /// the text requires this.
    OwnBuiltIns,
    /// It does not use `__LINE__` or its like. Every change to the text requires this.
    NoPositions,
}

/// How a rewrite's gain depends on the others, which guides the search. Steps are first tried in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    /// It is tried only where the profile finds a problem that it cures.
    Cure,
    /// It may gain nothing alone, and yet let another one gain.
    Enabler,
    Plain,
    /// It seldom gains, and is dropped if it does not gain alone.
    LongShot,
    /// Its best setting depends on those of the others with this role.
    Setting,
}

/// What a step decides. Of the steps with one slot, the simplest comes first.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Slot {
    Kernel(&'static Rewrite),
    Variable(&'static Rewrite, String),
    /// Where a table lives, whichever rewrite moves it.
    Table(String),
    /// How many elements a work-item has in a dimension.
    Elements(usize),
    /// The size and shape of a work-group.
    Group,
    /// Both the work-group and what each work-item does, together.
    Work,
    /// The order of a variable's elements in memory.
    Layout(String),
}

impl Slot {
    pub fn excludes(&self, other: &Self) -> bool {
        let is_about_work = |slot: &Self| matches!(slot, Self::Elements(_) | Self::Group | Self::Work);
        self == other || (is_about_work(self) && is_about_work(other) && [self, other].contains(&&Self::Work))
    }
}

#[derive(Clone, PartialEq)]
pub struct Step {
    pub rewrite: &'static Rewrite,
    pub slot: Slot,
    pub arguments: Vec<String>,
    /// A short name: a path's, or the rewrite's with its setting.
    pub label: String,
    /// What the user would do, as an order.
    pub words: String,
    pub promises: Vec<Promise>,
    /// Its place in a slot that has several settings, of which the original has the first of each.
    pub coordinates: Vec<usize>,
    /// Whether it goes further than the step before it, and so is worth a try only where that one does well.
    pub goes_further: bool,
    /// Whether it is the setting that most often gains, which `profile` times as the rewrite's cure.
    pub is_typical: bool,
    /// The integer arguments whose values it builds into the kernel.
    pub fixed_inputs: Vec<usize>,
}

impl Step {
    pub fn label(&mut self, label: impl Into<String>) -> &mut Self {
        self.label = label.into();
        self
    }

    pub fn on(&mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        self.arguments = arguments.into_iter().map(Into::into).collect();
        self
    }

    /// Marks a step that can be combined with the same rewrite's steps on other variables.
    pub fn on_variable(&mut self, name: &str) -> &mut Self {
        self.slot = Slot::Variable(self.rewrite, name.into());
        self.on([name])
    }

    /// Marks a step that decides where a table lives. A table can have only one such step.
    pub fn on_table(&mut self, name: &str) -> &mut Self {
        self.slot = Slot::Table(name.into());
        self.on([name])
    }

    /// Adds the promise that no other argument refers to the memory of those that it is on.
    pub fn promise_no_alias(&mut self) -> &mut Self {
        self.promise(Promise::NoAlias(self.arguments.clone()))
    }

    /// Whether it may cure a problem of this variable, or of the launch.
    pub fn cures(&self, problem: Problem, variable: Option<&str>) -> bool {
        let concerns = |name| self.arguments.is_empty() || self.arguments.iter().any(|own| own == name);
        self.rewrite.cures.contains(&problem) && variable.is_none_or(concerns)
    }

    pub fn reorders_sums(&self) -> bool {
        self.promises.iter().any(|promise| {
            matches!(promise, Promise::SumOrder(_) | Promise::EitherZero(_) | Promise::AnyGroupSize)
        })
    }

    pub fn promise(&mut self, promise: Promise) -> &mut Self {
        self.promises.push(promise);
        self
    }
}

/// What has to hold for a candidate to be right.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Promise {
    /// No other argument refers to the memory of these.
    NoAlias(Vec<String>),
    /// No other argument refers to the memory of this one, unless it is used in place of it as listed.
    ApartOrInPlace(String, Vec<InPlace>),
    /// The kernel is right for any power of two as its group's size. Its work-items then combine values in another order.
    AnyGroupSize,
    /// Nothing writes the buffer during a launch.
    Unchanging(String),
    ConstantLimit {
        buffer: String,
        limit: Bytes,
    },
    /// The buffer is copied again whenever it changes.
    Copied(String),
    /// The kernel reads only this much of the buffer, which has at least that, while some arguments have these values.
    Length {
        buffer: String,
        elements: u64,
        bytes: Bytes,
        when: Vec<(String, i128)>,
    },
    /// Every work-item of every launch meets a condition on sizes, arguments and macros.
    Holds {
        condition: String,
        reads: Vec<Quantity>,
    },
    /// The buffer is long enough to have this element, even where the kernel did not read it.
    HasElement {
        buffer: String,
        index: String,
    },
    /// The buffer is aligned to a vector of this many of its elements.
    Aligned {
        buffer: String,
        width: u64,
        to: Bytes,
    },
    /// The driver is right about barriers inside an `if` that all work-items take.
    BarriersInBranch,
    /// A dimension of the global size is a multiple of this, before it is divided among fewer work-items.
    Multiple {
        dimension: usize,
        of: u64,
    },
    /// Every launch has this work-group size. The patch has the driver refuse any other.
    GroupSize(Vec<u64>),
    /// In every launch, the global size is a multiple of the work-group's, which OpenCL 2.0 does not ask.
    WholeGroups,
    /// A `__local` argument has so many elements for each work-item in dimension 0, and the kernel uses no more.
    ElementsEach {
        argument: String,
        each: String,
        reads: Vec<Quantity>,
    },
    /// The floats that are summed in this may be added in another order.
    SumOrder(String),
    /// A test chooses this among floats in another order, so it may get the other of 0 and -0.
    EitherZero(String),
    /// Every device has this much `__local` memory, which is more than OpenCL promises.
    LocalMemory(Bytes),
    /// The copy of a table fits in `__local` memory, whatever sizes a build's macros give.
    LocalRoom(String),
    /// Every program that includes the header wants the change.
    SharedHeader(String),
    /// Every build meets this condition of the preprocessor. If the patch tests it, another build fails.
    Condition {
        text: String,
        is_tested: bool,
    },
    /// Every build defines these macros as this one does.
    SameMacros(Vec<String>),
    /// No build differs from this one in more than one `#if`, since there are too many combinations to examine.
    OneFlip,
    /// No other build has been examined.
    SameBuild,
}

impl Promise {
    /// Whether it makes a weaker one needless.
    pub fn implies(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Multiple { dimension, of }, Self::Multiple { dimension: same, of: less })
            if dimension == same && of > less && of.is_multiple_of(*less))
    }

    /// Whether it may no longer hold once this part of the launch changes.
    pub fn reads(&self, quantity: Quantity) -> bool {
        match self {
            Self::Holds { reads, .. } | Self::ElementsEach { reads, .. } => reads.contains(&quantity),
            Self::AnyGroupSize => true,
            _ => false,
        }
    }
}

/// Another argument that may be the very same buffer, since each iteration uses the same element of both.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InPlace {
    pub other: String,
    /// That holds where the arguments of each of these pairs are equal.
    pub equal: Vec<[String; 2]>,
}

/// A part of a launch that a promise depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantity {
    /// The value of the argument at this position.
    Argument(usize),
    Group,
    /// The global size and the offset.
    Range,
    Offset,
}

/// What the user's launch code has to do differently.
#[derive(Clone)]
pub enum HostChange {
    Defines(BTreeMap<String, i64>),
    /// The sizes change to those of the candidate's launch.
    Sizes,
    NewBuffer(BoundArgument),
    /// It holds a global size before rounding.
    NewSize(BoundArgument),
    Resized(BoundArgument),
    /// A `__local` argument is a 32nd larger, whatever its size.
    Padded(BoundArgument),
    Rearranged(Rearrangement),
}

/// A buffer that the host has to store in another order.
#[derive(Clone, serde::Serialize)]
pub struct Rearrangement {
    pub argument: String,
    #[serde(flatten)]
    pub layout: Layout,
    /// The position of the new argument that is given the number of rows.
    pub rows_argument: usize,
    /// Whether the kernel leaves its results in that order too.
    #[serde(rename = "written")]
    pub is_written: bool,
}

#[derive(Clone, serde::Serialize)]
pub struct BoundArgument {
    #[serde(skip)]
    pub position: usize,
    pub name: String,
    pub declaration: String,
    pub holds: String,
    /// The type of all its numbers, if they have one.
    pub scalar: Option<&'static str>,
}

/// Something that might gain, and could not be tried.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NotTried {
    pub rewrite: &'static str,
    pub what: String,
    pub reason: Refusal,
}
