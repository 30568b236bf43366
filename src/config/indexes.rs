//! `indexes`: what to build for each block, beyond the automatic bitmaps.

use serde::Deserialize;
use serde_saphyr::Spanned;

use super::document::{Scalar, span};
use super::values::{self, Checked, Reader};
use crate::lang;
use crate::store::{IndexKind, IndexSpec, Name};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RawIndex {
    fields: Spanned<Vec<Scalar>>,
    #[serde(rename = "type")]
    kind: Option<Scalar>,
}

impl RawIndex {
    pub fn check(&self, reader: &Reader) -> Checked<IndexSpec> {
        let fields = self.fields.value.iter().map(|field| reader.read(field, values::filled).map(Name::from));
        let kind = reader.optional(&self.kind, values::one_of(&IndexKind::ALL))?;
        IndexSpec::new(fields.collect::<Checked<_>>()?, kind)
            .map_err(|message| lang::Error::new(span(self.fields.defined), message))
    }
}
