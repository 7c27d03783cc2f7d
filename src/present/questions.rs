//! The report's first part: the table of questions by devices, and a section for each question.

use super::document::{Block, Cell};
use super::figures::{self, Answers};
use crate::analysis::answers::{Answer, Summary, sentence, short};
use crate::analysis::fleet::{Fleet, Member, method};
use crate::base::stats::MARGIN;
use crate::base::text::{self, slug};
use crate::model::results::Outline;
use rayon::prelude::*;
use std::collections::BTreeMap;

/// With more devices than this, each is a row of the first table, and its evidence starts folded.
const FEW_DEVICES: usize = 5;

const TERMS: &str = "A rate counts the bytes delivered to work-items, so a broadcast or a cached table can far exceed \
    the memory bus. A path is a way to declare and allocate the table: global-const is plain __global const, \
    global-inferred drops the const, and global also holds a store to the table. The read-only paths have a \
    CL_MEM_READ_ONLY buffer; constant is a __constant argument, and constant-program an array at program scope. An \
    aliasing store is one in the loop that the compiler must allow for, and that never runs.";

pub const CPU_CAVEAT: &str = "A CPU device says nothing about GPUs.";

pub fn blocks(fleet: &Fleet) -> Vec<Block> {
    let mut blocks = vec![overview(fleet)];
    blocks.push(Block::text(&format!(
        "A ratio compares two cases on one device, timed in the same shuffled rounds; its 95% interval follows in \
         brackets. \"Faster\" and \"slower\" mean that the whole interval is more than {0}% from 1, \"no difference\" \
         that all of it is within {0}%, and anything else is \"unclear\". Each answer holds for its device and driver \
         only. Timing shows a penalty, and not its cause.",
        MARGIN * 100.0
    )));
    blocks.push(Block::text(TERMS));
    blocks.extend(fleet.members.iter().any(|member| member.device.is_cpu()).then(|| Block::text(CPU_CAVEAT)));
    blocks.extend(unlike(
        fleet.members.iter().flat_map(|member| member.answers.iter().map(move |answer| (member, answer))),
    ));
    let is_troubled = |member: &&Member| {
        member
            .answers
            .iter()
            .map(|answer| &answer.evidence.run.log)
            .any(|samples| !samples.complete || samples.has_failure())
    };
    let troubled: Vec<_> = fleet.members.iter().filter(is_troubled).map(Member::title).collect();
    if !troubled.is_empty() {
        blocks.push(Block::warning(&format!(
            "A run is incomplete, or has failures, on {}. The last sections say more.",
            text::list(&troubled)
        )));
    }
    let sections =
        fleet.questions.par_iter().enumerate().map(|(position, question)| section(fleet, position, question));
    [blocks, sections.collect::<Vec<_>>().concat()].concat()
}

/// Names a question in links and file names. Names from a file may have one slug between them.
fn question_id(fleet: &Fleet, position: usize) -> String {
    let id = slug(&fleet.questions[position].name);
    let is_taken = fleet.questions[..position].iter().any(|earlier| slug(&earlier.name) == id);
    if is_taken { format!("{id}_{position}") } else { id }
}

fn overview(fleet: &Fleet) -> Block {
    let mut grid =
        vec![[Cell::new("")].into_iter().chain(fleet.members.iter().map(Cell::device)).collect::<Vec<_>>()];
    for (position, question) in fleet.questions.iter().enumerate() {
        let id = question_id(fleet, position);
        let answer = |member: &Member| match member.answer(question) {
            Some(answer) => Cell::answer(short::lines(answer), Some(format!("{id}--{}", member.slug))),
            None => Cell::answer(vec![short::remark("not run")], None),
        };
        let first = Cell { link: Some(id.clone()), ..Cell::new(&question.question) };
        grid.push([first].into_iter().chain(fleet.members.iter().map(answer)).collect());
    }
    if fleet.members.len() > FEW_DEVICES {
        grid =
            (0..grid[0].len()).map(|column| grid.iter().map(|row| row[column].clone()).collect()).collect();
    }
    Block::Table { header: grid.remove(0), rows: grid, is_prose: true }
}

/// A warning, if these answers come from runs that were not measured alike.
fn unlike<'a>(answers: impl Iterator<Item = (&'a Member<'a>, &'a Answer<'a>)>) -> Option<Block> {
    let mut methods = BTreeMap::<String, Vec<String>>::new();
    for (member, answer) in answers {
        let titles = methods.entry(method(answer.evidence.run)).or_default();
        if titles.last() != Some(&member.title()) {
            titles.push(member.title());
        }
    }
    let group = |(method, titles): (&String, &Vec<String>)| {
        let who =
            if titles.len() > FEW_DEVICES { text::count(titles.len(), "device") } else { text::list(titles) };
        format!("{who}: {method}.")
    };
    let groups: Vec<String> = methods.iter().map(group).collect();
    (groups.len() > 1).then(|| {
        Block::warning(&format!(
            "These runs differ in their kernels, settings or timers. {}",
            groups.join(" ")
        ))
    })
}

fn section(fleet: &Fleet, position: usize, question: &Outline) -> Vec<Block> {
    let id = question_id(fleet, position);
    let answers = fleet.answers(question);
    let mut blocks = vec![Block::heading(&id, &question.question), Block::text(&question.background)];
    blocks.extend(unlike(answers.iter().copied()));
    if answers.len() > 1 {
        blocks.extend(across_devices(&id, question, &answers));
    }
    let open = answers.len() <= 2;
    blocks.par_extend(answers.par_iter().map(|(member, answer)| {
        let id = format!("{id}--{}", member.slug);
        Block::Fold { blocks: evidence(&id, member, answer), id, summary: Cell::device(member), open }
    }));
    blocks
}

fn across_devices(id: &str, question: &Outline, answers: &Answers) -> Vec<Block> {
    let figures = [figures::ratios(&question.question, answers), figures::absolutes(answers)].concat();
    figures
        .iter()
        .zip(1..)
        .flat_map(|(figure, number)| Block::figure(format!("{id}--{number}"), figure))
        .collect()
}

/// One device's charts, and their reading.
fn evidence(id: &str, member: &Member, answer: &Answer) -> Vec<Block> {
    let evidence = &answer.evidence;
    let figures =
        evidence.outline.charts.iter().filter_map(|chart| figures::of_device(member, evidence, chart));
    let mut blocks: Vec<Block> = figures
        .zip(1..)
        .flat_map(|(figure, number)| Block::figure(format!("{id}--{number}"), &figure))
        .collect();
    let mut statements: Vec<_> = answer.statements.iter().collect();
    statements.sort_by_key(|(topic, statement)| (statement.summary == Summary::NotMeasured, !topic.key));
    let mut sentences = Vec::new();
    for (topic, statement) in statements {
        sentences.push(sentence(&topic.label, &statement.text));
        let details =
            statement.code.map(Block::code).into_iter().chain(statement.table.as_ref().map(Block::table));
        for detail in details {
            blocks.extend(Block::list(sentences.drain(..)));
            blocks.push(detail);
        }
    }
    blocks.extend(Block::list(sentences));
    if let Some(explanation) = evidence.run.log.explanations.get(&evidence.outline.name) {
        for (title, table) in explanation.tables() {
            blocks.push(Block::fold(&format!("Load instructions: {title}"), vec![Block::table(&table)]));
        }
        blocks.extend(Block::list(explanation.notes()));
    }
    blocks.extend(
        (!evidence.is_finished()).then(|| Block::warning("The run did not time all of this experiment.")),
    );
    blocks.extend(evidence.noise_warnings().iter().map(|warning| Block::warning(warning)));
    blocks
}
