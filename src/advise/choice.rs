//! Chooses the one path to recommend.

use super::race::Candidate;
use crate::stats::{Estimate, MARGIN, Verdict};
use crate::workload::path::*;

/// By how little a kernel and its host code have to change. Any other path comes last.
const SIMPLEST_FIRST: [&Path; 11] = [
    GLOBAL_CONST,
    GLOBAL_RESTRICT,
    GLOBAL_INFERRED,
    GLOBAL,
    READ_ONLY,
    CONSTANT,
    CONSTANT_SIZED,
    GLOBAL_VOLATILE,
    READ_ONLY_COPY,
    LOCAL,
    IMAGE,
];

/// The simplest path that is about as good as the best. A path has to be faster with some pattern,
/// and be shown to lose with none. `None` if the table as it is has no figure, or has failed.
pub fn choose(candidates: &[Candidate]) -> Option<&'static Path> {
    let gain = |path: &'static Path| {
        let on_path = candidates.iter().filter(|candidate| candidate.path == path);
        let speedups: Vec<Estimate> =
            on_path.clone().map(|candidate| candidate.speedup).collect::<Option<_>>()?;
        let gains = on_path.clone().any(|candidate| candidate.verdict == Verdict::Faster);
        let mean = |part: fn(&Estimate) -> f64| {
            speedups.iter().map(part).product::<f64>().powf(1.0 / speedups.len() as f64)
        };
        (gains && speedups.iter().all(|speedup| speedup.rules_out_a_loss()))
            .then(|| (path, mean(|speedup| speedup.low), mean(|speedup| speedup.high)))
    };
    candidates.iter().find(|candidate| candidate.path == GLOBAL_CONST && candidate.speedup.is_some())?;
    if has_failed(GLOBAL_CONST, candidates) {
        return None;
    }
    let gainers: Vec<_> = PATHS.iter().copied().filter_map(gain).collect();
    let best_low = gainers.iter().map(|&(_, low, _)| low).fold(0.0, f64::max);
    let tied =
        gainers.iter().filter(|&&(_, _, high)| high * (1.0 + MARGIN) >= best_low).map(|&(path, ..)| path);
    Some(
        tied.min_by_key(|path| SIMPLEST_FIRST.iter().position(|each| each == path).unwrap_or(usize::MAX))
            .unwrap_or(GLOBAL_CONST),
    )
}

/// A driver that fails on a path with one pattern is not to be trusted on it with another.
pub fn has_failed(path: &Path, candidates: &[Candidate]) -> bool {
    candidates.iter().any(|candidate| candidate.path == path && candidate.status.is_failure())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Status;
    use crate::workload::case::Pattern;

    /// The choice among simulated speedups, one for each pattern.
    fn chosen(speedups: &[(&'static Path, &[f64])]) -> &'static str {
        let candidate = |path, speedup: f64| {
            let speedup = Estimate::of([speedup; 9]);
            Candidate {
                path,
                pattern: Pattern::Same,
                status: Status::Measured,
                reason: String::new(),
                gb_per_s: None,
                launch_speedup: speedup,
                setup_ns: 0.0,
                speedup,
                verdict: Verdict::of(speedup, None),
            }
        };
        let others =
            speedups.iter().flat_map(|&(path, all)| all.iter().map(move |&speedup| candidate(path, speedup)));
        choose(&others.chain([candidate(GLOBAL_CONST, 1.0)]).collect::<Vec<_>>()).unwrap().name
    }

    #[test]
    fn among_paths_that_tie_the_simplest_wins() {
        assert_eq!(chosen(&[(IMAGE, &[1.04])]), "global-const");
        assert_eq!(chosen(&[(IMAGE, &[2.05]), (CONSTANT, &[2.0])]), "constant");
        assert_eq!(chosen(&[(IMAGE, &[2.5]), (CONSTANT, &[2.0])]), "image");
    }

    #[test]
    fn a_path_that_loses_with_any_pattern_is_not_recommended() {
        assert_eq!(chosen(&[(CONSTANT, &[3.0, 0.5]), (LOCAL, &[1.0, 1.2])]), "local");
        assert_eq!(chosen(&[(CONSTANT, &[3.0, f64::NAN])]), "global-const");
    }

    #[test]
    fn nothing_is_recommended_without_figures() {
        assert_eq!(choose(&[]), None);
    }
}
