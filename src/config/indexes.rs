//! `indexes`: what to build for each block, beyond the automatic bitmaps.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::document::{Scalar, span};
use super::schema;
use super::values::{self, Checked, ValueReader};
use crate::column::Name;
use crate::lang;
use crate::store::{IndexKind, IndexSpec};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Index")]
pub struct RawIndex {
    /// One field, or several for a composite index.
    #[schemars(with = "Vec<Scalar>")]
    fields: Spanned<Vec<Scalar>>,
    /// By default `sorted` for one field, and `composite` for several.
    #[serde(rename = "type")]
    #[schemars(with = "Option<schema::IndexKind>")]
    kind: Option<Scalar>,
}

impl RawIndex {
    pub fn check(&self, reader: &ValueReader) -> Checked<IndexSpec> {
        let fields = self
            .fields
            .value
            .iter()
            .map(|field| reader.read(field, values::non_empty).map(Name::from));
        let kind = reader.optional(&self.kind, values::one_of(&IndexKind::ALL))?;
        IndexSpec::new(fields.collect::<Checked<_>>()?, kind)
            .map_err(|error| lang::Error::new(span(self.fields.defined), error.to_string()))
    }
}
