//! Lays a pattern over a table. The result is the shortest walk that covers the table.

use super::shape::{LARGEST_CIRCLED, Shape};
use super::walk::{MOST_WORK_ITEMS, Repeat, Walk};
use super::{Target, atomics, tile};
use base::units::Bytes;
use model::case::{Case, LINE, Load, Operation, Pattern, RowCure, STOOD_IN_FOR, Sharing, Start, TILE};
use model::device::MOST_LOOP_ROUNDS;

/// Tiles this far apart are in one channel, whether there are 8, 10, 12, 20 or 24 channels.
const CHANNEL_CYCLE: u64 = 256 * 3 * 5;

/// Groups take turns at this many random sequences in a small table, which spares the host from
/// following billions of loads. A prime, so that groups on one compute unit differ.
const RANDOM_SEQUENCES: u64 = 13;

/// The width at which a work-group reads one [`TILE`] with each load: by as many lanes as a GPU's
/// group may have, or a line at a time on a CPU.
pub fn tile_width(target: &Target) -> u32 {
    if target.device.is_cpu() { 16 } else { (64 / target.device.group_size(64)).min(16) }
}

/// The walk of a case, or why its table cannot hold its pattern.
pub fn lay_out(case: &Case, shape: Shape, target: &Target) -> Result<Walk, String> {
    let width = u64::from(case.element.width);
    let layout = Layout {
        case,
        shape,
        target,
        width,
        units: case.units() / width * width,
        line: LINE.0 / u64::from(case.element.unit_bytes),
        wave: target.wave_lanes().min(shape.group_size),
    };
    if layout.units == 0 {
        return Err(format!(
            "a table of {} is smaller than one element of {}",
            case.size,
            Bytes(case.element.bytes())
        ));
    }
    // The walk of a buffer copy is that of the read which checks it.
    let reads = !matches!(case.operation, Operation::Write | Operation::KernelCopy);
    let circled = reads && case.size <= LARGEST_CIRCLED;
    let mut walk = match case.pattern {
        _ if case.operation.is_atomic() => layout.once_each(),
        _ if case.operation.is_transfer() => layout.blank(),
        Pattern::OneElement(start) => layout.one_element(start)?,
        Pattern::Neighbours(_) | Pattern::Transpose => layout.square(),
        Pattern::Random => layout.random()?,
        Pattern::Hot(sharing) => layout.hot(sharing),
        Pattern::GroupStride(stride) => layout.group_stride(stride)?,
        Pattern::Rows(row, cure) => layout.rows(row, cure)?,
        Pattern::Chase => Walk { repeat: Repeat::Rounds, ..layout.blank() },
        Pattern::Same if circled => layout.circle_as_one(),
        Pattern::PerWave if circled => {
            layout.circle_rows(Walk { lane_period: layout.wave, ..layout.blank() }, width)
        }
        Pattern::Consecutive if circled => layout.circle_consecutively(),
        Pattern::Distinct(count) if circled => layout.circle_lanes(layout.distinct_lanes(count), width)?,
        Pattern::Stride(elements) if circled => {
            layout.circle_lanes(layout.wave, u64::from(elements) * width)?
        }
        Pattern::WrappingStride(elements) => {
            let stride = u64::from(elements) * width;
            let lanes = layout.distinct_lanes((layout.units / stride).clamp(1, layout.wave.into()) as u32);
            let stride = if lanes > 1 { stride } else { 0 };
            if circled { layout.circle_lanes(lanes, stride)? } else { layout.sweep(Some(lanes), stride)? }
        }
        Pattern::Apart(words) if circled => layout.circle_lanes(layout.wave, words.into())?,
        Pattern::Same => Walk { uniform: true, ..layout.sweep(Some(1), 0)? },
        Pattern::PerWave => layout.sweep(Some(1), 0)?,
        Pattern::Consecutive | Pattern::Sweep if shape.group_size == 1 => layout.sweep_alone(),
        Pattern::Consecutive | Pattern::Sweep => layout.sweep(None, width)?,
        Pattern::Distinct(count) => layout.sweep(Some(layout.distinct_lanes(count)), width)?,
        Pattern::Stride(elements) => layout.sweep(None, u64::from(elements) * width)?,
        Pattern::Apart(words) => layout.sweep(None, words.into())?,
    };
    walk.step %= walk.limit;
    walk.origin = u64::from(case.load == Load::VloadUnaligned);
    Ok(walk)
}

struct Layout<'a> {
    case: &'a Case,
    shape: Shape,
    target: &'a Target,
    /// These three count in the element's units.
    width: u64,
    units: u64,
    line: u64,
    wave: u32,
}

impl Layout<'_> {
    /// One group that reads address 0.
    fn blank(&self) -> Walk {
        Walk {
            element: self.case.element,
            unroll: self.shape.unroll,
            run: 1,
            fixed_gap: false,
            uniform: false,
            random: false,
            origin: 0,
            pitch: 0,
            lane_stride: 0,
            wave_stride: 0,
            group_stride: 0,
            step: 0,
            limit: 1,
            gap: 0,
            lane_period: 1,
            group_period: 1,
            group_size: self.shape.group_size,
            groups: 1,
            rounds: 1,
            repeat: Repeat::Groups,
        }
    }

    fn too_small(&self) -> String {
        format!("a table of {} is too small for the pattern {}", self.case.size, self.case.pattern)
    }

    fn distinct_lanes(&self, count: u32) -> u32 {
        u64::from(count.min(self.wave)).min(self.units / self.width) as u32
    }

    /// Whether whole blocks of this length leave little of the table unread.
    fn is_tiled_by(&self, block: u64) -> bool {
        block <= self.units && self.units % block <= self.units / 16
    }

    /// The largest unroll, halving down to 4, whose rounds of `row` for each load tile the table.
    fn unroll_for(&self, row: u64) -> Option<u32> {
        let halvings =
            std::iter::successors(Some(self.shape.unroll), |&unroll| (unroll > 4).then_some(unroll / 2));
        halvings.into_iter().find(|&unroll| self.is_tiled_by(row * u64::from(unroll)))
    }

    /// How many of a case's work-items one of the walk's stands for.
    fn stood_in_for(&self, walk: &Walk) -> u32 {
        if self.target.device.is_cpu() && walk.group_size == 1 { STOOD_IN_FOR } else { 1 }
    }

    /// The groups of a case that sets its number of work-items.
    fn given_groups(&self, walk: &Walk) -> Option<u64> {
        Some(self.case.work_items?.div_ceil(walk.group_size * self.stood_in_for(walk)).into())
    }

    /// The rounds, groups and repetition of resident groups that must make `needed` rounds in all.
    fn resident(&self, walk: Walk, needed: u64) -> Walk {
        let given = self.given_groups(&walk);
        let groups = given.unwrap_or(self.shape.resident_groups(self.target));
        let (rounds, repeat) = match self.case.loads_per_item {
            Some(loads) => {
                (u64::from((loads * self.stood_in_for(&walk)).div_ceil(walk.unroll)), Repeat::Groups)
            }
            None => (needed.div_ceil(groups), Repeat::Rounds),
        };
        let rounds = rounds.clamp(1, MOST_LOOP_ROUNDS.into());
        let groups = given.unwrap_or(groups.max(needed.div_ceil(rounds)));
        Walk { groups, group_period: groups, rounds, repeat, ..walk }
    }

    /// Spreads resident groups evenly round a circle of `steps` bases.
    fn circle(&self, walk: Walk, step: u64, steps: u64) -> Walk {
        let walk = self.resident(walk, steps);
        Walk { step, limit: steps * step, group_stride: steps.div_ceil(walk.groups) * step, ..walk }
    }

    /// Rows of `row` units, `unroll` of them in a round. A table too small for that gets each load
    /// of a round at one row, by a gap that the compiler cannot see to be 0.
    fn circle_rows(&self, walk: Walk, row: u64) -> Walk {
        let Some(unroll) = self.unroll_for(row) else { return self.circle(walk, row, self.units / row) };
        let block = row * u64::from(unroll);
        let walk = Walk { unroll, gap: row, fixed_gap: true, ..walk };
        // Waves get blocks of their own where the table has room, or they would hit each other's lines.
        let waves = u64::from(walk.group_size / self.wave);
        let own_blocks = !walk.uniform && walk.lane_period == self.wave && self.is_tiled_by(block * waves);
        let (wave_stride, step) = if own_blocks { (block, block * waves) } else { (0, block) };
        self.circle(Walk { wave_stride, ..walk }, step, self.units / step)
    }

    fn circle_as_one(&self) -> Walk {
        self.circle_rows(Walk { uniform: true, ..self.blank() }, self.width)
    }

    fn circle_consecutively(&self) -> Walk {
        let lane_period = self.distinct_lanes(self.wave);
        self.circle_rows(
            Walk { lane_period, lane_stride: self.width, ..self.blank() },
            u64::from(lane_period) * self.width,
        )
    }

    /// Each load of a round has a slice of the table, so that the programs of a sweep of lane
    /// patterns differ at most in their offsets.
    fn circle_lanes(&self, lane_period: u32, lane_stride: u64) -> Result<Walk, String> {
        let span = u64::from(lane_period - 1) * lane_stride + self.width;
        let unroll = self.unroll_for(u64::from(self.wave) * self.width).unwrap_or(self.shape.unroll);
        let slice = self.units / u64::from(unroll) / self.line * self.line;
        let fits = |gap: &u64| *gap > 0 && u64::from(unroll - 1) * gap + span <= self.units;
        let gap = [slice, self.line].into_iter().find(fits).unwrap_or(0);
        let room =
            (self.units - u64::from(unroll - 1) * gap).checked_sub(span).ok_or_else(|| self.too_small())?;
        // Starts stay aligned to lines, but for lanes that share: those would skip most of each line.
        let step = if matches!(self.case.pattern, Pattern::Distinct(_)) {
            span
        } else {
            span.next_multiple_of(self.line)
        };
        let walk = Walk { unroll, gap, fixed_gap: gap > 0, lane_period, lane_stride, ..self.blank() };
        Ok(self.circle(walk, step, room / step + 1))
    }

    /// What a sweep may use. Unaligned loads start one word in, so they must stop short of the end.
    fn sweep_units(&self) -> u64 {
        self.units - u64::from(self.case.load == Load::VloadUnaligned && self.case.size > LARGEST_CIRCLED)
    }

    /// Groups in launch order, each with `depth` of `steps` consecutive bases. A given number of groups share the
    /// bases out: on a GPU in turns, as in a grid-stride loop, and on a CPU in one run each.
    fn in_order(&self, walk: Walk, step: u64, steps: u64) -> Walk {
        if let Some(groups) = self.given_groups(&walk) {
            let rounds = (steps / groups).clamp(1, MOST_LOOP_ROUNDS.into());
            let limit = steps * step;
            let (step, group_stride) =
                if self.target.device.is_cpu() { (step, step * rounds) } else { (step * groups, step) };
            return Walk { step, limit, group_stride, rounds, groups, group_period: groups, ..walk };
        }
        let rounds = u64::from(self.shape.depth).min(steps);
        let groups = steps.div_ceil(rounds);
        Walk {
            step,
            limit: steps * step,
            group_stride: step * rounds,
            rounds,
            groups,
            group_period: groups,
            ..walk
        }
    }

    /// A group reads row after row. With no `lane_period`, every lane has its own address.
    fn sweep(&self, lane_period: Option<u32>, lane_stride: u64) -> Result<Walk, String> {
        let mut walk = Walk { lane_stride, ..self.blank() };
        let step = loop {
            walk.lane_period = lane_period.unwrap_or(walk.group_size);
            let lanes = u64::from(walk.lane_period);
            // Lanes that share an address still touch every 64-byte line.
            let shortest = if matches!(self.case.pattern, Pattern::Consecutive | Pattern::Sweep) {
                self.width
            } else {
                self.line / 2
            };
            walk.gap = ((lanes - 1) * lane_stride + lane_stride.max(self.width))
                .max(shortest)
                .next_multiple_of(self.width);
            let step = walk.gap * u64::from(walk.unroll);
            if self.is_tiled_by(step) && step <= self.sweep_units() {
                break step;
            } else if lane_period.is_none() && walk.group_size > self.wave {
                walk.group_size /= 2;
            } else if walk.unroll > 1 {
                walk.unroll /= 2;
            } else {
                break step;
            }
        };
        match self.sweep_units() / step {
            0 => Err(self.too_small()),
            steps => Ok(self.in_order(walk, step, steps)),
        }
    }

    /// One work-item reads runs of adjacent elements, from several parts of the table at once.
    fn sweep_alone(&self) -> Walk {
        let fits = u64::from(self.shape.unroll) * self.width <= self.sweep_units();
        let (unroll, streams) = if fits { (self.shape.unroll, self.shape.streams) } else { (1, 1) };
        let run = unroll / streams;
        let step = u64::from(run) * self.width;
        let steps = self.sweep_units() / u64::from(streams) / step;
        // Streams that are a power of two apart fight over cache sets and DRAM banks, which costs a
        // third of the rate. Moving them closer leaves 0.2% of the table unread.
        let steps = if streams > 1 { steps - steps / 509 } else { steps };
        self.in_order(Walk { unroll, run, gap: steps * step, ..self.blank() }, step, steps)
    }

    fn random(&self) -> Result<Walk, String> {
        let elements = self.units / self.width;
        if elements > u32::MAX.into() {
            return Err(format!("random reads reach at most {} elements", u32::MAX));
        }
        let walk = Walk {
            random: true,
            gap: elements,
            group_stride: self.shape.group_size.into(),
            limit: 1 << 31,
            ..self.blank()
        };
        // One load for each 64-byte line at the least, so that a repeated launch cannot fit a cache
        // that the table does not.
        let loads_in_round = u64::from(walk.group_size * walk.unroll);
        let walk = self.resident(walk, (self.case.size.0 / 64).div_ceil(loads_in_round));
        let small = self.case.size <= Bytes::kib(64);
        Ok(Walk { group_period: if small { walk.groups.min(RANDOM_SEQUENCES) } else { walk.groups }, ..walk })
    }

    /// Whole groups cover the table. A start that is off alignment leaves room for one element less.
    fn one_element(&self, start: Start) -> Result<Walk, String> {
        let elements = self.units / self.width - u64::from(start == Start::Unaligned);
        match elements.min(MOST_WORK_ITEMS) / u64::from(self.shape.group_size) {
            0 => Err(format!(
                "a table of {} has too few elements for a work-group of {}",
                self.case.size, self.shape.group_size
            )),
            groups => Ok(Walk { groups, ..self.blank() }),
        }
    }

    /// The kernels of atomics and squares have their own addresses, so these two walks only count accesses.
    fn once_each(&self) -> Walk {
        let unroll = if self.case.operation == Operation::BoundingBox { atomics::BOX_WORDS } else { 1 };
        Walk { unroll, groups: self.shape.resident_groups(self.target), ..self.blank() }
    }

    fn square(&self) -> Walk {
        let (side, group) = (tile::side(self.case), tile::group(self.case));
        let groups = side.div_ceil(group.columns.into()) * side.div_ceil(group.rows.into());
        Walk { unroll: tile::accesses_per_item(self.case), group_size: group.lanes(), groups, ..self.blank() }
    }

    fn hot(&self, sharing: Sharing) -> Walk {
        let addresses = (self.units / self.line).max(1);
        let walk = Walk {
            uniform: sharing == Sharing::Provable,
            lane_period: if sharing == Sharing::EachLane { self.wave.min(self.line as u32) } else { 1 },
            lane_stride: (sharing == Sharing::EachLane).into(),
            group_stride: self.line,
            limit: addresses * self.line,
            ..self.blank()
        };
        self.resident(walk, 1)
    }

    /// A group that reads one tile with each load, each load of a round in its own slice of the
    /// table. Returns it with the length of a tile, and the tiles in a slice.
    fn tiled(&self) -> Result<(Walk, u64, u64), String> {
        let tile = TILE.0 / u64::from(self.case.element.unit_bytes);
        let lanes = (tile / self.width) as u32;
        if lanes > self.target.device.max_group_size {
            return Err(format!(
                "a tile needs a work-group of {lanes}; the device's limit is {}",
                self.target.device.max_group_size
            ));
        }
        let tiles = self.units / tile / u64::from(self.shape.unroll);
        let tiles = if tiles >= 16 * CHANNEL_CYCLE { tiles - tiles % CHANNEL_CYCLE } else { tiles };
        Ok((
            Walk {
                group_size: lanes,
                lane_period: lanes,
                lane_stride: self.width,
                gap: tiles * tile,
                ..self.blank()
            },
            tile,
            tiles,
        ))
    }

    /// Steps through a prime number of tiles, so that every stride reads the same tiles once each,
    /// and only their order differs. A group's own rounds are a stride apart too, so that groups which
    /// run together stay in one channel however far they drift out of step.
    fn group_stride(&self, stride: Bytes) -> Result<Walk, String> {
        let (walk, tile, tiles) = self.tiled()?;
        let stride_tiles = stride.0 / TILE.0;
        if stride_tiles * 4 > tiles {
            return Err(self.too_small());
        }
        let prime = (2..=tiles)
            .rev()
            .find(|&n| (2..=n.isqrt()).all(|divisor| n % divisor != 0))
            .ok_or_else(|| self.too_small())?;
        let rounds = u64::from(self.shape.depth).min(prime);
        let groups = prime.div_ceil(rounds);
        Ok(Walk {
            group_stride: rounds * stride_tiles * tile,
            step: stride_tiles * tile,
            limit: prime * tile,
            rounds,
            groups,
            group_period: groups,
            ..walk
        })
    }

    fn rows(&self, row: Bytes, cure: RowCure) -> Result<Walk, String> {
        let (walk, tile, tiles) = self.tiled()?;
        let rounds = row.0 / TILE.0;
        // As many rows as fit when padded, so that every cure reads as much.
        let groups = tiles / (rounds + 1);
        if groups < 2 || rounds == 0 {
            return Err(self.too_small());
        }
        if rounds > MOST_LOOP_ROUNDS.into() {
            return Err(format!("a row of {row} needs a longer loop than every driver runs"));
        }
        let pitch = (rounds + u64::from(cure == RowCure::Padded)) * tile;
        let group_stride = if cure == RowCure::Staggered { tile } else { 0 };
        Ok(Walk {
            pitch,
            group_stride,
            step: tile,
            limit: rounds * tile,
            rounds,
            groups,
            group_period: groups,
            ..walk
        })
    }
}
