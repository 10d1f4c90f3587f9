//! JSON Lines: what an export writes, and what an import reads.

pub mod format_1;
pub mod parse;
pub mod reader;
