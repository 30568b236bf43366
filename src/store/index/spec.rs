//! Which indexes to build.

use std::fmt;
use std::str::FromStr;

use crate::store::{Name, RAWSTRING, SOURCE, TIMESTAMP};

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
    /// Never empty.
    pub(in crate::store) fields: Vec<Name>,
    pub(in crate::store) kind: IndexKind,
}

impl IndexSpec {
    /// With no `kind`, it is sorted for one field and composite for several.
    pub fn new(fields: Vec<Name>, kind: Option<IndexKind>) -> Result<Self, String> {
        if let Some(field) = fields
            .iter()
            .find(|field| [TIMESTAMP, RAWSTRING, SOURCE].contains(&&***field))
        {
            return Err(format!(
                "`{field}` cannot be indexed: index a field of the lines"
            ));
        }
        let kind = match (kind, fields.len()) {
            _ if fields.is_empty() || fields.iter().any(|field| field.is_empty()) => {
                return Err("expected a field".into());
            }
            (Some(IndexKind::Bitmap), _) => {
                return Err("fields with few values have a bitmap index already".into());
            }
            (Some(IndexKind::Trigram), 1) => IndexKind::Trigram,
            (Some(IndexKind::Trigram), _) => return Err("a trigram index takes one field".into()),
            (None | Some(IndexKind::Sorted), 1) => IndexKind::Sorted,
            (_, 2..=MAX_FIELDS) => IndexKind::Composite,
            _ => return Err(format!("a composite index takes 2 to {MAX_FIELDS} fields")),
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

/// `FIELD[,FIELD][:TYPE]`
impl FromStr for IndexSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (fields, kind) = match text.rsplit_once(':') {
            Some((fields, kind)) => {
                let known = IndexKind::ALL.iter().find(|(name, _)| *name == kind);
                (
                    fields,
                    Some(
                        known
                            .ok_or("the type after `:` is `sorted`, `trigram` or `composite`")?
                            .1,
                    ),
                )
            }
            None => (text, None),
        };
        Self::new(
            fields.split(',').map(|field| field.trim().into()).collect(),
            kind,
        )
    }
}

/// As an item of the configuration's `indexes`.
impl fmt::Display for IndexSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let is_plain = |field: &str| {
            field.starts_with(char::is_alphabetic)
                && field != "null"
                && field
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_.-".contains(c))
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
