//! Functions that turn text into fields, and fields back into text.

pub mod columns;
pub mod json;
pub mod json_output;
pub mod key_value;
mod name_start;
pub mod url;
pub mod xml;
