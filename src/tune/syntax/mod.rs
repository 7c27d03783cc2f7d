//! Reads and edits OpenCL C as text. It does not preprocess, so it can be wrong: the compiler has
//! the last word on everything that is found here.

mod aliases;
mod declaration;
mod definitions;
mod rewrite;
mod signature;
#[cfg(test)]
mod tests;
mod tokens;

pub use declaration::Qualifiers;
pub use definitions::{Member, constant_arrays, members};
pub use rewrite::{Edit, Rewriter, apply};
