//! The strategy, on scripted speedups.

use super::strategy::*;
use anyhow::Result;
use base::stats::Estimate;
use itertools::Itertools;
use model::tuning::{Role, Slot};

/// Simulated speedups, with a clock that counts the choices timed.
struct Script<F> {
    speedup: F,
    timed: usize,
    most: usize,
}

impl<F: Fn(&Choice) -> Option<f64>> Judge for Script<F> {
    fn compare(&mut self, choices: &[Choice], rival: &Choice, _: f64) -> Result<Vec<Option<Score>>> {
        self.timed += choices.len();
        let score = |over_original: f64| {
            Some(Score {
                over_original,
                over_rival: Estimate::of([over_original / (self.speedup)(rival)?; 8])?,
            })
        };
        Ok(choices.iter().map(|choice| (self.speedup)(choice).and_then(score)).collect())
    }

    fn spent(&self) -> f64 {
        self.timed as f64 / self.most as f64
    }

    fn batch_size(&self) -> usize {
        4
    }
}

fn search(
    moves: &[(usize, bool, Role)],
    most: usize,
    speedup: impl Fn(&Choice) -> Option<f64>,
) -> (Finalists, usize) {
    let moves = moves
        .iter()
        .map(|&(slot, is_drop_in, role)| Move {
            slot: Slot::Elements(slot),
            is_drop_in,
            role,
            coordinates: vec![],
            lead: None,
            goes_further: false,
        })
        .collect_vec();
    let mut script = Script { speedup, timed: 0, most };
    (explore(&moves, None, &mut script).unwrap(), script.timed)
}

fn product(gains: &[(&[usize], f64)]) -> impl Fn(&Choice) -> Option<f64> {
    move |choice| {
        Some(
            gains
                .iter()
                .filter(|(steps, _)| steps.iter().all(|step| choice.contains(step)))
                .map(|(_, gain)| gain)
                .product(),
        )
    }
}

const MOVES: [(usize, bool, Role); 9] = [
    (0, true, Role::LongShot),
    (1, true, Role::Enabler),
    (2, true, Role::Enabler),
    (3, true, Role::Plain),
    (4, false, Role::Setting),
    (4, false, Role::Setting),
    (5, false, Role::Setting),
    (5, false, Role::Setting),
    (6, false, Role::Plain),
];

#[test]
fn gains_multiply_and_steps_that_add_nothing_are_dropped() {
    let (found, _) = search(&MOVES, 1000, product(&[(&[0], 1.5), (&[3], 2.0), (&[8], 1.3), (&[2], 1.005)]));
    assert_eq!((&found.drop_in[0], &found.with_host_changes[0]), (&[0, 3].into(), &[0, 3, 8].into()));
    assert!(found.untried.is_empty());
}

#[test]
fn a_step_that_gains_only_after_two_enablers_is_found() {
    let (found, _) = search(&MOVES, 1000, product(&[(&[1, 2, 7], 3.0), (&[7], 0.8)]));
    assert_eq!((found.drop_in.len(), &found.with_host_changes[0]), (0, &[1, 2, 7].into()));
}

#[test]
fn two_settings_that_gain_only_together_are_found() {
    let (found, _) = search(&MOVES, 1000, product(&[(&[3], 2.0), (&[5], 0.9), (&[7], 0.9), (&[5, 7], 2.0)]));
    assert_eq!(found.with_host_changes[0], [3, 5, 7].into());
}

#[test]
fn a_flat_kernel_has_no_finalist_and_a_failure_costs_only_its_choice() {
    let (found, timed) = search(&MOVES, 1000, |choice| (!choice.contains(&2)).then_some(1.0));
    assert!(found.drop_in.is_empty() && found.with_host_changes.is_empty() && found.untried.is_empty());
    assert!(timed < 2 * MOVES.len() + 4, "{timed}");
}

#[test]
fn a_short_budget_gives_the_best_so_far_and_names_the_rest() {
    let (found, timed) = search(&MOVES, 4, product(&[(&[3], 2.0)]));
    assert_eq!((&found.drop_in[0], timed, found.untried), (&[3].into(), 6, vec![4, 5, 6, 7, 8]));
}

#[test]
fn the_users_macros_come_before_drop_in_steps_that_would_use_up_the_time() {
    let step = |slot, coordinates: Vec<usize>| Move {
        slot: Slot::Elements(slot),
        lead: None,
        goes_further: false,
        is_drop_in: coordinates.is_empty(),
        role: Role::Plain,
        coordinates,
    };
    let moves =
        (1..5).map(|value| step(0, vec![value])).chain((1..40).map(|slot| step(slot, vec![]))).collect_vec();
    let mut script = Script { speedup: product(&[(&[3], 3.0), (&[4], 1.5)]), timed: 0, most: 16 };
    assert_eq!(explore(&moves, None, &mut script).unwrap().with_host_changes[0], [3, 4].into());
}

#[test]
fn a_large_space_of_macros_is_climbed_one_macro_at_a_time() {
    let all = (0..3).map(|_| 0..10).multi_cartesian_product().skip(1);
    let moves = all
        .map(|coordinates| Move {
            slot: Slot::Group,
            is_drop_in: false,
            role: Role::Plain,
            coordinates,
            lead: None,
            goes_further: false,
        })
        .collect_vec();
    let speedup = |choice: &Choice| {
        let at = choice.first().map_or(vec![0; 3], |&step| moves[step].coordinates.clone());
        Some(
            at.iter()
                .zip([7, 2, 5])
                .map(|(&at, best)| 1.1f64.powi(best - (at as i32 - best).abs()))
                .product(),
        )
    };
    let found = explore(&moves, None, &mut Script { speedup, timed: 0, most: 200 }).unwrap();
    assert_eq!(moves[*found.with_host_changes[0].first().unwrap()].coordinates, [7, 2, 5]);
}

/// Slots and roles, where each step with a lead is a cure.
fn led(moves: &[(Slot, bool, Option<usize>)]) -> Vec<Move> {
    let step = |(slot, is_drop_in, lead): &(Slot, bool, Option<usize>)| Move {
        slot: slot.clone(),
        is_drop_in: *is_drop_in,
        role: if lead.is_some() { Role::Cure } else { Role::Setting },
        coordinates: Vec::new(),
        goes_further: false,
        lead: *lead,
    };
    moves.iter().map(step).collect()
}

#[test]
fn the_cure_for_the_heaviest_problem_is_timed_within_the_shortest_budget() {
    let tables = (0..30).map(|at| (Slot::Table(at.to_string()), true, (at > 20).then_some(1)));
    let moves = led(&tables.chain([(Slot::Work, false, Some(0))]).collect_vec());
    let mut script = Script { speedup: product(&[(&[30], 3.0)]), timed: 0, most: 2 };
    assert_eq!(explore(&moves, None, &mut script).unwrap().with_host_changes[0], [30].into());
}

#[test]
fn the_search_ends_at_the_most_that_can_be_gained() {
    let settings = (0..20).map(|at| (Slot::Elements(at), at % 2 == 0, None));
    let moves = led(&[(Slot::Layout("a".into()), true, Some(0))].into_iter().chain(settings).collect_vec());
    let search = |most_gain| {
        let mut script = Script { speedup: product(&[(&[0], 4.0)]), timed: 0, most: 1000 };
        let found = explore(&moves, Some(most_gain), &mut script).unwrap();
        (found.is_at_limit, found.untried.len(), script.timed)
    };
    assert_eq!(
        [search(1.05), search(4.1)],
        [(true, 0, 0), (true, 0, 3)],
        "the cure, and twice the kernel without it"
    );
    assert!(matches!(search(5.0), (false, 0, 21..)));
}

#[test]
fn plain_settings_may_beat_a_lead_that_excludes_them() {
    let moves =
        led(&[(Slot::Work, false, Some(0)), (Slot::Group, false, None), (Slot::Elements(0), false, None)]);
    let speedup = |choice: &Choice| {
        assert!(!choice.contains(&0) || choice.len() == 1, "{choice:?}");
        product(&[(&[0], 1.4), (&[1], 1.3), (&[2], 1.3)])(choice)
    };
    let found = explore(&moves, None, &mut Script { speedup, timed: 0, most: 1000 }).unwrap();
    assert_eq!(found.with_host_changes[0], [1, 2].into());
}
