//! Plain data: devices, paths, cases, scalar types, the results file, and what each command found.

pub mod account;
pub mod advice;
pub mod applied;
pub mod captured;
pub mod case;
pub mod data_type;
pub mod device;
pub mod gpu;
pub mod layout;
pub mod path;
pub mod profile;
pub mod qualifiers;
pub mod refusal;
pub mod results;
pub mod route;
pub mod scalar;
pub mod snippets;
pub mod source_file;
pub mod tuning;
