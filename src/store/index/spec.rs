//! Which indexes to build.

use std::fmt;
use std::str::FromStr;

use crate::column::Name;
use crate::store::fields::{RAWSTRING, SOURCE, TIMESTAMP};

const MAX_FIELDS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum IndexKind {
    /// Every field with few values has one, unasked.
    Bitmap,
    Sorted,
    Trigram,
    Composite,
}

impl IndexKind {
    pub const ALL: [(&str, Self); 4] = [
        ("bitmap", Self::Bitmap),
        ("sorted", Self::Sorted),
        ("trigram", Self::Trigram),
        ("composite", Self::Composite),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexSpec {
    /// The fields, of which there is at least one.
    pub(super) fields: Vec<Name>,
    pub(super) kind: IndexKind,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IndexSpecError {
    #[error("`{0}` cannot be indexed: index a field of the lines")]
    BuiltInField(Name),
    #[error("expected a field")]
    NoField,
    #[error("fields with few values have a bitmap index already")]
    BitmapIsAutomatic,
    #[error("a trigram index takes one field")]
    TrigramFieldCount,
    #[error("a composite index takes 2 to {MAX_FIELDS} fields")]
    CompositeFieldCount,
    #[error("the type after `:` is `sorted`, `trigram` or `composite`")]
    UnknownKind,
}

impl IndexSpec {
    /// Checks a request for an index. With no `kind`, it is sorted for one field and composite for
    /// several.
    pub fn new(fields: Vec<Name>, kind: Option<IndexKind>) -> Result<Self, IndexSpecError> {
        for field in &fields {
            if matches!(&**field, TIMESTAMP | RAWSTRING | SOURCE) {
                return Err(IndexSpecError::BuiltInField(field.clone()));
            }
        }
        if fields.is_empty() || fields.iter().any(|field| field.is_empty()) {
            return Err(IndexSpecError::NoField);
        }
        let kind = match (kind, fields.len()) {
            (Some(IndexKind::Bitmap), _) => return Err(IndexSpecError::BitmapIsAutomatic),
            (Some(IndexKind::Trigram), 1) => IndexKind::Trigram,
            (Some(IndexKind::Trigram), _) => return Err(IndexSpecError::TrigramFieldCount),
            (None | Some(IndexKind::Sorted), 1) => IndexKind::Sorted,
            (_, 2..=MAX_FIELDS) => IndexKind::Composite,
            _ => return Err(IndexSpecError::CompositeFieldCount),
        };
        Ok(Self { fields, kind })
    }

    pub fn fields(&self) -> &[Name] {
        &self.fields
    }

    pub fn kind(&self) -> IndexKind {
        self.kind
    }
}

/// Reads `FIELD[,FIELD][:TYPE]`.
impl FromStr for IndexSpec {
    type Err = IndexSpecError;

    fn from_str(text: &str) -> Result<Self, IndexSpecError> {
        let split = |fields: &str| fields.split(',').map(|field| field.trim().into()).collect();
        let Some((fields, kind_name)) = text.rsplit_once(':') else {
            return Self::new(split(text), None);
        };
        match IndexKind::ALL.iter().find(|(name, _)| *name == kind_name) {
            Some(&(_, kind)) => Self::new(split(fields), Some(kind)),
            None => Err(IndexSpecError::UnknownKind),
        }
    }
}

/// Writes it as an item of the configuration's `indexes`.
impl fmt::Display for IndexSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let is_plain = |field: &str| {
            field.starts_with(char::is_alphabetic)
                && field != "null"
                && field
                    .chars()
                    .all(|character| character.is_alphanumeric() || "_.-".contains(character))
        };
        let quoted = |field: &Name| {
            if is_plain(field) {
                field.to_string()
            } else {
                serde_json::Value::from(&**field).to_string()
            }
        };
        let fields: Vec<String> = self.fields.iter().map(quoted).collect();
        let kind = if self.kind == IndexKind::Trigram {
            ", type: trigram"
        } else {
            ""
        };
        write!(formatter, "{{fields: [{}]{kind}}}", fields.join(", "))
    }
}
