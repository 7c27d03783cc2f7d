//! Reads `SIMULATED_DRIVER`.

use crate::state;
use std::env;
use std::sync::LazyLock;

struct Rule {
    name: String,
    value: String,
    after: u64,
    once: bool,
    needed_text: String,
}

static RULES: LazyLock<Vec<Rule>> =
    LazyLock::new(|| env::var("SIMULATED_DRIVER").unwrap_or_default().lines().map(parse).collect());

fn parse(line: &str) -> Rule {
    let (line, needed_text) = line.split_once(" if ").unwrap_or((line, ""));
    let (line, once) = line.strip_suffix(" once").map_or((line, false), |line| (line, true));
    let (line, after) = line.split_once(" after ").unwrap_or((line, "0"));
    let (name, value) = line.split_once('=').unwrap_or((line, ""));
    let after = after.parse().expect("`after` takes a count");
    Rule { name: name.into(), value: value.into(), after, once, needed_text: needed_text.into() }
}

/// The values of the rules of this name that apply now. Each call counts towards their `after`.
pub fn values(name: &str, subject: &str) -> Vec<&'static str> {
    let is_due = |(position, rule): &(usize, &Rule)| {
        let count = || state::count(&format!("rule-{position}"));
        rule.name == name
            && rule.needed_text.split(" && ").all(|text| subject.contains(text))
            && if rule.once { count() == rule.after + 1 } else { rule.after == 0 || count() > rule.after }
    };
    RULES.iter().enumerate().filter(is_due).map(|(_, rule)| rule.value.as_str()).collect()
}

pub fn value(name: &str, subject: &str) -> Option<&'static str> {
    values(name, subject).pop()
}

pub fn number(name: &str, subject: &str) -> Option<u64> {
    value(name, subject).map(|value| value.parse().expect("the rule takes a number"))
}

pub fn applies(name: &str, subject: &str) -> bool {
    value(name, subject).is_some()
}
