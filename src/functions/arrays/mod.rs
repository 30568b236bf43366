//! Functions of arrays: the fields `a[0]`, `a[1]` and so on, up to the first that is missing.

pub mod array;
pub mod per_element;
pub mod reading;
pub mod reduce;
pub mod rewriting;
pub mod split;

use super::Param;

const ARRAY: Param = Param::required("array", "The array, such as `\"tags[]\"`.").unnamed();
const AS_ARRAY: Param = Param::optional(
    "asArray",
    "The array to write, which is replaced. By default, the same one.",
);
