//! Has a patch test the conditions that it holds under.

use super::General;
use itertools::Itertools;
use model::tuning::Promise;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use source::preprocess::{Preprocessed, lexer};
use source::{OtherBuild, Source};
use std::ops::Range;

/// The lines of one guard, which are #if, #else and #endif.
const GUARD_LINES: usize = 3;

pub fn excluding(build: &OtherBuild) -> String {
    let other_way = |(condition, &holds): (&String, &bool)| match holds {
        true => opposite(condition),
        false if build.flipped.len() > 1 => bracketed(condition),
        false => condition.clone(),
    };
    build.flipped.iter().map(other_way).join(" || ")
}

fn opposite(condition: &str) -> String {
    match condition.strip_prefix('!') {
        Some(operand) if bracketed(operand) == operand => operand.into(),
        _ => format!("!{}", bracketed(condition)),
    }
}

fn bracketed(condition: &str) -> String {
    let tokens = lexer::tokens(condition.trim_start_matches("defined "));
    let is_one_operand = tokens.len() == 1 || lexer::after_parentheses(&tokens, 0) == Some(tokens.len());
    if is_one_operand { condition.into() } else { format!("({condition})") }
}

/// Other builds get the `fallback`, if there is one that they can be launched like, and otherwise an `#error`.
pub fn add(general: &mut General, conditions: &[String], fallback: Option<&Source>) {
    let (testable, others): (Vec<_>, Vec<_>) =
        conditions.iter().partition(|condition| is_steady(condition, &general.source));
    general
        .promises
        .extend(others.into_iter().map(|text| Promise::Condition { text: text.clone(), is_tested: false }));
    let is_loose =
        |condition: &str| testable.len() > 1 && (condition.contains("||") || condition.contains('?'));
    let text =
        testable.iter().map(|&each| if is_loose(each) { bracketed(each) } else { each.clone() }).join(" && ");
    if text.is_empty() {
        return;
    }
    if let Some(guarded) = fallback.and_then(|fallback| with_fallback(&general.source, fallback, &text)) {
        general.source = guarded;
        general.only_if = Some(text);
        return;
    }
    let guarded = with_error(&general.source, &text);
    let is_tested = Preprocessed::of(&guarded).is_ok_and(|guarded| !guarded.is_stopped);
    if is_tested {
        general.source = guarded;
    }
    general.promises.push(Promise::Condition { text, is_tested });
}

/// Whether a condition means the same anywhere after the source first tests it.
fn is_steady(condition: &str, source: &Source) -> bool {
    let words = lexer::tokens(condition);
    let asks_if_defined = words.iter().any(|word| word.is("defined"));
    let mut lines = source.files.iter().flat_map(|file| lexer::lines(&file.code(), None));
    !lines.any(|line| match &line[..] {
        [hash, directive, name, ..] if hash.is("#") && words.iter().any(|word| word.text == name.text) => {
            directive.is("undef") || (asks_if_defined && directive.is("define"))
        }
        _ => false,
    })
}

/// `None` unless the compiler sees just the patched source where the condition holds, and just the original elsewhere.
fn with_fallback(patched: &Source, original: &Source, condition: &str) -> Option<Source> {
    let end = patched.files[0].line_end();
    let [old, new] =
        [original, patched].map(|source| source.files[0].text.split_inclusive(end).collect_vec());
    let operations = capture_diff_slices(Algorithm::Myers, &old, &new);
    let changes = operations
        .iter()
        .filter(|each| each.tag() != DiffTag::Equal)
        .map(|each| (each.old_range(), each.new_range()))
        .collect_vec();
    let whole = vec![(
        changes.first()?.0.start..changes.last()?.0.end,
        changes.first()?.1.start..changes.last()?.1.end,
    )];
    let lines =
        |lines: &[&str]| lines.iter().map(|line| format!("{}{end}", line.trim_end_matches(end))).join("");
    let added_lines = |layout: &Vec<(_, Range<usize>)>| {
        layout.iter().map(|(_, added)| added.len() + GUARD_LINES).sum::<usize>()
    };
    let mut layouts = [changes, whole].into_iter().sorted_by_key(added_lines);
    layouts.find_map(|changes| {
        let [guarded, failing] = [condition, "0"].map(|condition| {
            let mut text = String::new();
            let mut done = 0;
            for (removed, added) in changes.clone() {
                text += &lines(&old[done..removed.start]);
                done = removed.end;
                let otherwise = if removed.is_empty() {
                    String::new()
                } else {
                    format!("#else{end}{}", lines(&old[removed]))
                };
                text += &format!("#if {condition}{end}{}{otherwise}#endif{end}", lines(&new[added]));
            }
            let mut source = patched.clone();
            source.files[0].text = (text + &old[done..].concat()).into();
            source
        });
        let is_like = |one: &Source, other: &Source| {
            Some(Preprocessed::of(one).ok()?.is_like(&Preprocessed::of(other).ok()?))
        };
        (is_like(&guarded, patched)? && is_like(&failing, original)?).then_some(guarded)
    })
}

/// Puts an `#error` at the end of the code, where every macro has been defined.
fn with_error(patched: &Source, condition: &str) -> Source {
    let mut guarded = patched.clone();
    let file = &mut guarded.files[0];
    let (code, rest) = file.text.split_at(file.code().trim_end().len());
    let failure = opposite(condition);
    let guard =
        format!("\n\n#if {failure}\n#error \"This kernel's tuning does not hold in this build.\"\n#endif");
    let line_end = if rest.starts_with(['\r', '\n']) { "" } else { file.line_end() };
    file.text = format!("{code}{}{line_end}{rest}", guard.replace('\n', file.line_end())).into();
    guarded
}
