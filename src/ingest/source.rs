//! One configured source: which files it follows, and how their lines become events.

use std::collections::BTreeMap;

use super::follow::Watch;
use super::{Format, Parsing, Stream};
use crate::column::Name;
use crate::store::FileFields;

/// The tag that holds a source's name.
pub const SOURCE_TAG: &str = "#source";

#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub watch: Watch,
    pub format: Format,
    pub parsing: Parsing,
    /// The names have no `#`.
    pub tags: BTreeMap<String, String>,
}

impl Source {
    fn all_tags(&self) -> impl Iterator<Item = (&str, &str)> {
        let configured = self.tags.iter().map(|(name, value)| (&**name, &**value));
        [(&SOURCE_TAG[1..], &*self.name)]
            .into_iter()
            .chain(configured)
    }

    /// Returns what makes events of the lines of one of its files.
    pub fn stream(&self, path: &str) -> Stream {
        Stream::new(path, self.format, self.all_tags()).with(&self.parsing)
    }

    /// Returns the fields that all its events have, or all those of the file at `path`.
    pub fn origin(&self, path: Option<&str>) -> FileFields {
        match path {
            Some(path) => super::format::origin_of(path, self.all_tags()),
            None => {
                let field = |(name, value): (&str, &str)| {
                    (Name::from(format!("#{name}")), value.to_owned())
                };
                FileFields {
                    fields: self.all_tags().map(field).collect(),
                }
            }
        }
    }
}
