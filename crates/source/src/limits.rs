//! How large a source may be. Past these, following it would take longer than tuning it.

use base::units::Bytes;
use model::refusal::Refusal;

/// A kernel's file with its headers, each counted as often as it is included.
pub const LARGEST_TEXT: Bytes = Bytes::mib(8);
/// What macros take in and give. A long token counts once for each 8 bytes.
pub const MOST_MACRO_TOKENS: usize = 2_000_000;
/// Brackets, macros within macros, and headers may each nest this deep. Clang allows no deeper brackets either.
pub const DEEPEST_NESTING: usize = 256;

/// Why a source cannot be followed.
#[derive(Debug, derive_more::Display)]
pub enum SourceError {
    PastLimit(String),
    /// The compiler may still make sense of it.
    NotUnderstood(String),
}

impl From<SourceError> for Refusal {
    fn from(error: SourceError) -> Self {
        Self::NotPreprocessed(error.to_string())
    }
}
