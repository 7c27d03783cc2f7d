//! The kinds of transfer that `capture` tells apart.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    ToDevice,
    ToHost,
    OnDevice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Habit {
    Plain,
    Small,
    /// It is small, and like the last two but for an offset that grows in even steps and leaves gaps.
    Row,
    /// Its data is the same as the last time.
    Unchanged,
    MostlyUnchanged,
}

impl Direction {
    pub const ALL: [Self; 3] = [Self::ToDevice, Self::ToHost, Self::OnDevice];
}

impl Habit {
    pub const ALL: [Self; 5] = [Self::Plain, Self::Small, Self::Row, Self::Unchanged, Self::MostlyUnchanged];
}

/// At about this size, moving the bytes takes as long as making the command.
pub const SMALL_BYTES: u64 = 64 << 10;
