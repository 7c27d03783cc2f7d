//! What a capture adds to a launch: the program's own output, and the kernel's other launches.

use super::file::LaunchFile;
use super::inputs::Input;
use base::Usage;
use itertools::Itertools;
use source::read_at_most;

/// The position of each input that the program's own launch changed, with what it left there.
pub type Outputs = Vec<(usize, Vec<u8>)>;

/// Marks the inputs that the kernel's other launches set differently.
pub fn note_other_launches(inputs: &mut [Input], described: &LaunchFile) {
    let Some(capture) = &described.capture else { return };
    for input in inputs {
        input.varies = capture.varying.contains(&input.parameter.name);
        input.is_aliased = capture.aliased.contains(&input.parameter.name);
    }
}

/// `None` if the program's own output is not known.
pub fn recorded_outputs(inputs: &[Input], described: &LaunchFile) -> Result<Option<Outputs>, Usage> {
    if !described.capture.as_ref().is_some_and(|capture| capture.checks_output) {
        return Ok(None);
    }
    let output = |(at, input): (usize, &Input)| {
        let file =
            described.arguments.iter().find(|argument| argument.name == input.name())?.after.as_ref()?;
        let read = read_at_most(file, input.bytes()).map(|mut bytes| {
            bytes.resize(input.bytes().0 as usize, 0);
            (at, bytes)
        });
        Some(read.map_err(|why| Usage(format!("`after` of `{}`: {why}. Capture it again", input.name()))))
    };
    inputs.iter().enumerate().filter_map(output).try_collect().map(Some)
}
