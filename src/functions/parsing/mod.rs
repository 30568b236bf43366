//! Functions that turn text into fields, and fields back into text.

pub mod json;
pub mod json_output;
pub mod key_value;
mod name_prefix;
pub mod tabular;
pub mod url;
pub mod xml;
