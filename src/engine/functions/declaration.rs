//! How a function describes itself, to the planner, the reference and the tests alike.

use crate::engine::args::Args;
use crate::engine::operation::Operation;
use crate::lang::Error;

pub struct Function {
    pub name: &'static str,
    pub summary: &'static str,
    pub params: &'static [Param],
    /// A whole query, which is run as a test.
    pub example: &'static str,
    pub(in crate::engine) plan: fn(&Args) -> Result<Operation, Error>,
}

#[derive(Clone, Copy)]
pub struct Param {
    pub name: &'static str,
    pub help: &'static str,
    pub presence: Presence,
    /// Whether an argument without a name goes here.
    pub unnamed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Required,
    Optional,
    Default(&'static str),
    /// Stands for any number of arguments, whose names are the user's own.
    AnyName,
}

impl Function {
    pub(in crate::engine) fn position_of(&self, name: &str) -> Option<usize> {
        self.params.iter().position(|param| param.name == name)
    }

    pub(in crate::engine) fn takes_any_name(&self) -> bool {
        self.params
            .iter()
            .any(|param| param.presence == Presence::AnyName)
    }
}

impl Param {
    /// The input of a function that reads one field.
    pub const FIELD: Self = Self::required("field", "The field to read.").unnamed();
    /// The `as` of a function that writes back to the field that it reads.
    pub const IN_PLACE: Self = Self::optional(
        "as",
        "The field to write. By default, the one that was read.",
    );

    pub const fn required(name: &'static str, help: &'static str) -> Self {
        Self {
            name,
            help,
            presence: Presence::Required,
            unnamed: false,
        }
    }

    pub const fn optional(name: &'static str, help: &'static str) -> Self {
        Self {
            presence: Presence::Optional,
            ..Self::required(name, help)
        }
    }

    pub const fn default(name: &'static str, value: &'static str, help: &'static str) -> Self {
        Self {
            presence: Presence::Default(value),
            ..Self::required(name, help)
        }
    }

    pub const fn any_name(name: &'static str, help: &'static str) -> Self {
        Self {
            presence: Presence::AnyName,
            ..Self::required(name, help)
        }
    }

    /// The `as` of a function that writes one field.
    pub const fn output(field: &'static str) -> Self {
        Self::default("as", field, "The field to write.")
    }

    pub const fn unnamed(self) -> Self {
        Self {
            unnamed: true,
            ..self
        }
    }

    pub(in crate::engine) fn is_called(&self, name: &str) -> bool {
        self.presence != Presence::AnyName && self.name.eq_ignore_ascii_case(name)
    }
}
