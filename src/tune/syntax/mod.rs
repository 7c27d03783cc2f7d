//! Reads and edits OpenCL C as text. It does not preprocess, so it can be wrong: callers have the
//! compiler confirm everything that is found here.

mod aliases;
mod declaration;
mod definitions;
mod editor;
mod signature;
#[cfg(test)]
mod tests;
mod tokens;

pub use definitions::{Member, constant_arrays, members};
pub use editor::{Edit, Editor, apply};
