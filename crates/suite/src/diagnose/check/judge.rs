//! Decides whether what a driver gave back is right.

use super::Failure;
use super::checker::POISON;
use base::text;
use device::driver::DriverError;

/// Passes if the words are equal bit for bit. `place` names the word at an index.
pub fn same_words(found: &[u32], expected: &[u32], place: impl Fn(usize) -> String) -> Result<(), Failure> {
    let mut wrong = (0..expected.len()).filter(|&at| found.get(at) != Some(&expected[at]));
    let Some(first) = wrong.next() else { return Ok(()) };
    let value = match found.get(first) {
        None | Some(&POISON) => "was never written".into(),
        Some(word) => format!("is {word:#010x} and not {:#010x}", expected[first]),
    };
    let count = wrong.count() + 1;
    let observed =
        format!("wrong data in {count} of {} words, with no error; {} {value}", expected.len(), place(first));
    Err(Failure::wrong_result(observed))
}

/// Passes if the build of illegal source was refused with a message, or drew a warning that the
/// legal form of that source did not. Each build is given by its log.
pub fn diagnosed(illegal: Result<String, DriverError>, legal_log: &str) -> Result<String, Failure> {
    let complaints = |log: &str| -> Vec<String> {
        let message = |line: &str| {
            let starts = ["error", "warning"].map(|word| line.to_ascii_lowercase().find(word));
            Some(line[starts.into_iter().flatten().min()?..].to_owned())
        };
        log.lines().filter_map(message).map(|line| text::one_line(&text::without_folders(&line))).collect()
    };
    let known = complaints(legal_log);
    let new_complaint = |log: &str| complaints(log).into_iter().find(|complaint| !known.contains(complaint));
    let quote = |line: &str| text::shorten(line, 200);
    let breach = |observed| Err(Failure::wrong_result(observed));
    match illegal {
        Ok(log) => match new_complaint(&log) {
            Some(complaint) => Ok(format!("built it, with a diagnostic: {}", quote(&complaint))),
            None => breach("built the illegal source without a diagnostic"),
        },
        Err(DriverError::BuildFailed { log }) if log.trim().is_empty() => {
            breach("refused it, but the build log is empty")
        }
        Err(DriverError::BuildFailed { log }) => {
            let complaint =
                new_complaint(&log).unwrap_or_else(|| text::one_line(&text::without_folders(&log)));
            Ok(format!("refused it: {}", quote(&complaint)))
        }
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use model::results::Status;

    #[test]
    fn any_wrong_missing_or_unwritten_word_fails() {
        let judge =
            |found: &[u32]| same_words(found, &[1, 0, 3], |at| format!("word {at}")).map_err(|s| s.reason);
        assert_eq!(judge(&[1, 0, 3]), Ok(()));
        let negative_zero = (-0.0f32).to_bits();
        assert!(
            judge(&[1, negative_zero, 3]).unwrap_err().ends_with("word 1 is 0x80000000 and not 0x00000000")
        );
        assert!(judge(&[1, POISON, POISON]).unwrap_err().contains("2 of 3 words"));
        assert!(judge(&[1, 0]).unwrap_err().ends_with("word 2 was never written"));
    }

    #[test]
    fn only_a_new_message_is_a_diagnostic() {
        let status = |illegal| {
            diagnosed(illegal, "a.cl:1: warning: old").map_or_else(|s| s.status, |_| Status::Measured)
        };
        let refused = |log: &str| Err(DriverError::BuildFailed { log: log.into() });
        assert_eq!(status(refused("line 3: bad pointer")), Status::Measured);
        assert_eq!(status(Ok("b.cl:1: warning: old\nb.cl:3: Warning: new".into())), Status::Measured);
        assert_eq!(status(Ok("b.cl:1: warning: old\nBuild done".into())), Status::WrongResult);
        assert_eq!(status(refused("\n")), Status::WrongResult);
        let crash =
            DriverError::Crashed { phase: "build".into(), how: "signal 11".into(), output: "error".into() };
        assert_eq!(status(Err(crash)), Status::Crashed);
    }
}
