use super::axis::*;
use super::same_address::uncrowded;
use super::{Design, Experiment};
use base::units::Bytes;
use model::case::{Case, Load, Pattern};
use model::results::{ChartAxis, Measure};
use std::cmp::Ordering;

pub const EXPERIMENT: Experiment = Experiment {
    name: "overlap",
    question: "Do overlapping vectors count as the same address?",
    background: "Lanes that call vloadN a word or two apart read mostly the same words, from different starts. \
        They are timed against lanes with one start, adjacent vectors and shorter vectors, through the first cache and, \
        with volatile, past it.",
    sweeps: &[
        Sweep::new(&WIDTH, "4,16"),
        Sweep::new(&APART, "0,1,2,3,4,8,15,16,17,32").quick("0,1,2,4,8,16,32"),
        Sweep::new(&PATH, "global-const,global-volatile"),
    ],
    design,
};

fn design(d: &mut Design) {
    let like_same = d.topic("partial overlap, against one start", true);
    let like_adjacent = d.topic("partial overlap, against adjacent vectors", false);
    // The other comparisons change the stride between lanes too, which has a cost of its own.
    let itself = d.topic("overlap itself, against shorter vectors from the same starts", true);
    let same = d.topic("one start, against adjacent vectors", false);
    let disjoint = d.topic("gaps between vectors, against adjacent ones", false);
    let chart = d.chart(
        "Lanes whose vectors overlap, in a table of 16 KiB",
        Measure::Bandwidth,
        ChartAxis::Count,
        "words between the starts of neighbouring lanes",
    );
    for path in d.values(&PATH) {
        let (size, charted) = uncrowded(path, Bytes::kib(16));
        let narrowest = d.values(&WIDTH).into_iter().min().unwrap_or(1);
        for width in d.values(&WIDTH) {
            let apart = |words| Case {
                load: Load::Vload,
                ..Case::read(path, Pattern::Apart(words), size).width(width)
            };
            let series = format!("width {width} on {}", path.name);
            for words in d.values(&APART) {
                if words > 2 * width && d.is_default(&APART) {
                    continue;
                }
                let condition = format!("{words} apart, {series}");
                match words.cmp(&width) {
                    Ordering::Less if words == 0 => d.compare(same, apart(0), apart(width), &series),
                    Ordering::Less => {
                        d.compare(like_same, apart(words), apart(0), &condition);
                        d.compare(like_adjacent, apart(words), apart(width), &condition);
                        if words >= narrowest {
                            d.compare(itself, apart(words), apart(words).width(narrowest), condition);
                        }
                    }
                    Ordering::Equal => {}
                    Ordering::Greater => d.compare(disjoint, apart(words), apart(width), condition),
                }
                d.plot(chart, &format!("width {width} on {charted}"), words.into(), apart(words));
            }
            d.twin(apart(width));
        }
    }
}
