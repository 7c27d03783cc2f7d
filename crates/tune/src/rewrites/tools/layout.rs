//! Has the host store a buffer as planes.

use super::helpers;
use crate::launch::{Launch, Original};
use model::layout::{Layout, Pieces};
use model::refusal::Refusal;
use model::tuning::Rearrangement;
use source::syntax::{Edits, Syntax};

/// The buffers whose order may change: those that the kernel reads, and has under one name only.
pub fn buffers(original: &Original) -> impl Iterator<Item = (usize, &str)> {
    let buffers = original
        .launch
        .buffers()
        .filter(|&(index, input)| input.may_be_read && !original.launch.is_shared(index));
    buffers.map(|(index, input)| (index, input.name()))
}

/// Gives the name of the new argument that holds the number of rows.
pub fn rearrange(
    launch: &mut Launch,
    edits: &mut Edits,
    syntax: &Syntax,
    input: usize,
    row_bytes: usize,
    pieces: Vec<Pieces>,
) -> Result<String, Refusal> {
    let buffer = launch.inputs[input].clone();
    let bytes = buffer.bytes().0 as usize;
    if !bytes.is_multiple_of(row_bytes) {
        return Err(Refusal::RaggedRows(buffer.bytes().to_string(), row_bytes.to_string()));
    }
    let layout = Layout { rows: bytes / row_bytes, row_bytes, pieces };
    let rows = syntax.fresh_name(&format!("{}_rows", buffer.name()));
    let rows_argument = helpers::add_size_argument(launch, edits, syntax, &rows, layout.rows as u64)?;
    launch.inputs[input].rearranged = Some(Rearrangement {
        argument: buffer.name().into(),
        layout,
        rows_argument,
        is_written: buffer.may_be_written,
    });
    Ok(rows)
}
