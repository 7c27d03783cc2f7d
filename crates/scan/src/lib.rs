//! A source's tokens, its build options and the search for its headers. The recorder needs these too, so they are kept apart
//! from the preprocessor and the parser.

pub mod includes;
pub mod lexer;
pub mod options;
pub mod stored;
pub mod unit;
