//! For a terminal, on one screen.

use super::answer::{self, answer};
use super::{notes, words};
use base::text::{bullets, paragraphs, printable, shorten, table, wrap};
use itertools::Itertools;
use model::profile::{Profile, ProfiledAccess};
use std::path::Path;

pub const HEADER: [&str; 4] = ["line", "access", "what the work-items of a wave do", "if cured"];
const MOST_ROWS: usize = 8;
const MOST_OTHER_CAUSES: usize = 2;
const MOST_NOT_COVERED: usize = 3;
const CODE_COLUMNS: usize = 26;

pub fn text(profile: &Profile, page: Option<&Path>) -> String {
    let others = answer::other_causes(profile).into_iter().take(MOST_OTHER_CAUSES);
    let mut small_print = notes::warnings(profile);
    small_print.push(notes::method(profile));
    let page =
        page.map(|page| format!("\nThe source, line by line: {}", printable(&page.display().to_string())));
    paragraphs([
        wrap("", &answer(profile)),
        bullets("Also:", others),
        listing(profile),
        wrap("", &answer::bound(profile)),
        bullets("Not followed:", notes::not_covered(profile, MOST_NOT_COVERED)),
        wrap("", &small_print.join(" ")) + &page.unwrap_or_default(),
    ])
}

pub fn cells(profile: &Profile, access: &ProfiledAccess, code_columns: usize) -> Vec<String> {
    let whereabouts = &access.whereabouts;
    let mut line = words::line_number(profile, whereabouts.place);
    if whereabouts.kernel_place() != whereabouts.place {
        line += &format!(" from {}", words::line_number(profile, whereabouts.kernel_place()));
    }
    let code = match whereabouts.code.contains(&access.variable) {
        true => whereabouts.code.clone(),
        false => format!("{}: {}", access.variable, whereabouts.code),
    };
    let what = format!("{:6} {}", words::operation(access), shorten(&code, code_columns));
    vec![line, what, words::doing(profile, access), words::gain(profile, access)]
}

fn listing(profile: &Profile) -> String {
    let counted = profile.accesses.iter().filter(|access| access.counts().is_some());
    let mut rows = counted.map(|access| cells(profile, access, CODE_COLUMNS)).unique().collect_vec();
    if rows.is_empty() {
        return String::new();
    }
    let more = rows.split_off(rows.len().min(MOST_ROWS)).len();
    rows.insert(0, HEADER.map(String::from).into());
    let more =
        if more > 0 { format!("\nand {more} more, which --out and --json list") } else { String::new() };
    table(&rows) + &more
}
