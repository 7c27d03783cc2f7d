//! Chooses the one path to recommend.

use super::PathResult;
use crate::path::*;
use base::stats::{Estimate, LOOSEST_GAIN_BOUND, MARGIN, Verdict, first_of_best};

/// The mean speedup of each path in [`SIMPLEST_FIRST`] that may be recommended. It has to be faster with
/// some pattern, and be shown to lose with none.
pub fn gains(results: &[PathResult]) -> Vec<Option<Estimate>> {
    let gain = |path: &'static Path| {
        let on_path = results.iter().filter(|result| result.path == path);
        let speedups: Vec<Estimate> = on_path.clone().map(|result| result.speedup).collect::<Option<_>>()?;
        let gains = on_path.clone().any(|result| result.verdict == Verdict::Faster);
        let mean = |part: fn(&Estimate) -> f64| {
            speedups.iter().map(part).product::<f64>().powf(1.0 / speedups.len() as f64)
        };
        (gains && speedups.iter().all(|speedup| speedup.rules_out_a_loss())).then(|| Estimate {
            median: mean(|speedup| speedup.median),
            low: mean(|speedup| speedup.low),
            high: mean(|speedup| speedup.high),
            ..speedups[0]
        })
    };
    SIMPLEST_FIRST.map(gain).into()
}

/// The simplest path that is about as good as the best, if any gains.
pub fn best(results: &[PathResult]) -> Option<&'static Path> {
    first_of_best(&gains(results), MARGIN).map(|position| SIMPLEST_FIRST[position])
}

/// Finds the row whose gain may be largest, among the paths that are not shown to lose.
pub fn most_hopeful(results: &[PathResult]) -> Option<(&'static Path, f64)> {
    let loses = |path: &Path| {
        has_failed(path, results)
            || results.iter().any(|result| result.path == path && result.verdict == Verdict::Slower)
    };
    let open = results.iter().filter(|result| result.path != GLOBAL_CONST && !loses(result.path));
    open.filter_map(|result| Some((result.path, result.speedup?.high))).max_by(|a, b| a.1.total_cmp(&b.1))
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    Change,
    Leave,
    Unclear,
    NotMeasured,
}

pub fn conclusion(choice: Option<&Path>, results: &[PathResult]) -> Conclusion {
    match choice {
        None => Conclusion::NotMeasured,
        Some(path) if path != GLOBAL_CONST => Conclusion::Change,
        Some(_) if most_hopeful(results).is_some_and(|(_, gain)| gain > LOOSEST_GAIN_BOUND) => {
            Conclusion::Unclear
        }
        Some(_) => Conclusion::Leave,
    }
}

/// A driver that fails on a path with one pattern is not to be trusted on it with another.
pub fn has_failed(path: &Path, results: &[PathResult]) -> bool {
    results.iter().any(|result| result.path == path && result.status.is_failure())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::Pattern;
    use crate::results::Status;

    /// A row with these simulated speedups in its rounds.
    fn row(path: &'static Path, rounds: &[f64]) -> PathResult {
        let speedup = Estimate::of(rounds.iter().copied());
        PathResult {
            path,
            pattern: Pattern::Same,
            status: Status::Measured,
            reason: String::new(),
            gb_per_s: None,
            launch_speedup: speedup,
            setup_ns: 0.0,
            launches_to_repay: None,
            speedup,
            verdict: Verdict::of(speedup, None),
        }
    }

    /// The choice among simulated speedups, one for each pattern.
    fn chosen(speedups: &[(&'static Path, &[f64])]) -> &'static str {
        let rows =
            speedups.iter().flat_map(|&(path, all)| all.iter().map(move |&speedup| row(path, &[speedup; 9])));
        best(&rows.collect::<Vec<_>>()).unwrap_or(GLOBAL_CONST).name
    }

    #[test]
    fn rows_too_wide_to_rule_out_a_gain_are_unclear() {
        let wide = row(IMAGE, &[0.07, 0.5, 1.0, 1.0, 2.0, 13.0]);
        let narrow = row(CONSTANT, &[0.9, 1.0, 1.0, 1.0, 1.0, 1.2]);
        let loses = row(IMAGE, &[0.5; 6]);
        let concluded = |rows: &[&PathResult]| {
            conclusion(Some(GLOBAL_CONST), &rows.iter().copied().cloned().collect::<Vec<_>>())
        };
        assert_eq!(concluded(&[&wide, &narrow]), Conclusion::Unclear);
        assert_eq!(concluded(&[&narrow]), Conclusion::Leave);
        assert_eq!(concluded(&[&wide, &narrow, &loses]), Conclusion::Leave);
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
}
