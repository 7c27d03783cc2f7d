//! Sorts a fleet's cards into models, and finds the cards that differ from their peers.

use super::card::{QUESTIONS, YesOrNo};
use super::fleet::{Fleet, Member, tell_apart};
use super::words::faster_or_slower;
use crate::analysis::facts::Contrast;
use crate::analysis::names::known_name;
use base::stats::Estimate;
use base::text::{self, list};
use itertools::Itertools;
use std::collections::HashMap;

/// A card stands out if an experiment's typical case, or its memory, is this far from its peers'.
const ODD: f64 = 1.1;
/// CPUs share their machine with other work.
const ODD_ON_A_CPU: f64 = 1.5;

/// The cards that have one name and one driver.
pub struct Model<'a> {
    /// No two models have the same name.
    pub name: String,
    pub cards: Vec<&'a Member<'a>>,
    /// The card that speaks for them all: the most complete, and then the most like the others.
    pub typical: &'a Member<'a>,
    /// A sentence on each card that differs from its peers.
    pub odd_ones: Vec<String>,
}

/// GPUs come first.
pub fn models<'a>(fleet: &'a Fleet<'a>) -> Vec<Model<'a>> {
    let groups = fleet.members.iter().chunk_by(|member| {
        let device = member.device;
        (&device.name, &device.board, &device.platform, &device.driver_version, device.is_cpu())
    });
    let mut models = groups.into_iter().map(|(_, cards)| Model::new(cards.collect())).collect_vec();
    let details: [fn(&Model<'a>) -> String; 3] = [
        |model| model.typical.device.platform.clone(),
        |model| format!("driver {}", model.typical.device.driver_version),
        |model| model.typical.device.name.clone(),
    ];
    tell_apart(&mut models, |model| &mut model.name, &details);
    models
}

impl<'a> Model<'a> {
    pub fn contrasts(&self, question: usize) -> &[Contrast] {
        &self.typical.card.answers[question].contrasts
    }

    pub fn name_of(&self, card: &Member) -> String {
        match self.cards.len() {
            1 => self.name.clone(),
            _ => format!("{}, card {}", self.name, card_name(card)),
        }
    }

    fn new(cards: Vec<&'a Member<'a>>) -> Self {
        let usual = Usual::of(&cards);
        let differences = cards.iter().map(|card| usual.differences(card)).collect_vec();
        let unsettled = |card: &Member| {
            card.card.answers.iter().filter(|answer| answer.verdict == YesOrNo::NotMeasured).count()
        };
        let typical =
            (0..cards.len()).min_by_key(|&at| (unsettled(cards[at]), differences[at].len())).unwrap_or(0);
        // Of two cards neither is usual, so one is held against the other.
        let differences = match cards.len() {
            2 => cards.iter().map(|card| Usual::of(&cards[typical..=typical]).differences(card)).collect(),
            _ => differences,
        };
        let odd_one = |(card, differences): (&&Member, &Vec<String>)| {
            let name = card_name(card);
            let file = card.runs.last()?.file.file_name()?.to_string_lossy();
            (!differences.is_empty())
                .then(|| format!("Card {name} ({file}) differs from its peers: {}.", list(differences)))
        };
        Self {
            name: known_name(cards[typical].device),
            typical: cards[typical],
            odd_ones: cards.iter().zip(&differences).filter_map(odd_one).collect(),
            cards,
        }
    }
}

fn card_name(card: &Member) -> String {
    card.device.unit.clone().unwrap_or_else(|| format!("#{}", card.device.ordinal))
}

/// What most cards of a model do.
struct Usual<'a> {
    verdicts: Vec<Option<YesOrNo>>,
    dram_gb_per_s: Option<Estimate>,
    gb_per_s: HashMap<&'a str, f64>,
}

impl<'a> Usual<'a> {
    fn of(cards: &[&'a Member<'a>]) -> Self {
        let verdict = |question: usize| {
            let counts = cards.iter().map(|card| card.card.answers[question].verdict).counts();
            [YesOrNo::Yes, YesOrNo::Depends, YesOrNo::No]
                .into_iter()
                .filter(|each| counts.contains_key(each))
                .max_by_key(|each| counts[each])
        };
        let cases = cards.iter().flat_map(|card| &card.evidence).flat_map(|evidence| evidence.cases());
        let rates = cases
            .filter_map(|(facts, log)| Some((facts.id.as_str(), log.gb_per_s()?.median)))
            .into_group_map();
        Self {
            verdicts: (0..QUESTIONS.len()).map(verdict).collect(),
            dram_gb_per_s: Estimate::of(cards.iter().filter_map(|card| card.card.speeds.dram_gb_per_s)),
            gb_per_s: rates
                .into_iter()
                .filter_map(|(id, rates)| Some((id, Estimate::of(rates)?.median)))
                .collect(),
        }
    }

    fn differences(&self, card: &Member) -> Vec<String> {
        let limit = if card.device.is_cpu() { ODD_ON_A_CPU } else { ODD };
        let is_odd = |speedup: f64| speedup.max(1.0 / speedup) > limit;
        let answers = card.card.questions().zip(&self.verdicts);
        let verdicts = answers
            .filter(|((_, answer), usual)| {
                answer.verdict.is_settled() && usual.is_some_and(|usual| usual != answer.verdict)
            })
            .map(|((question, answer), _)| format!("it says {} to \"{}\"", answer.verdict, question.text));
        let memory =
            card.card.speeds.dram_gb_per_s.zip(self.dram_gb_per_s).map(|(own, usual)| own / usual.median);
        let memory = memory
            .filter(|&speedup| is_odd(speedup))
            .map(|speedup| format!("it reads memory {}", faster_or_slower(speedup)));
        let experiments = card.evidence.iter().filter_map(|evidence| {
            let speedups = evidence.cases().filter_map(|(facts, log)| {
                Some(log.gb_per_s()?.median / self.gb_per_s.get(facts.id.as_str())?)
            });
            Some((
                text::one_line(&evidence.outline.name),
                Estimate::of(speedups).filter(|speedup| is_odd(speedup.median))?,
            ))
        });
        let experiment = experiments.max_by(|a, b| a.1.distance().total_cmp(&b.1.distance()));
        let experiment = experiment
            .map(|(name, speedup)| format!("it runs `{name}` {}", faster_or_slower(speedup.median)));
        memory.into_iter().chain(experiment).chain(verdicts).collect()
    }
}
