//! `sources`: which files to follow, and how to read them.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde_saphyr::Spanned;

use super::document::{Document, Scalar, span};
use super::reading::{RawMultiline, RawTimestamp};
use super::schema;
use super::values::{self, Checked, Parsed, Reader};
use crate::ingest::follow::Watch;
use crate::ingest::{DEFAULT_MAX_LINE, Format, Framing, Parsing, Source, Steps, encoding_named};
use crate::lang;

const LARGEST_MAX_LINE: usize = 64 << 20;
/// Each with whether it is the end.
pub const START_AT: [(&str, bool); 2] = [("beginning", false), ("end", true)];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Source")]
pub struct RawSource {
    /// Unique. Becomes the tag `#source`.
    name: Scalar,
    /// Globs, in which `**` stands for any number of folders.
    paths: Vec<Scalar>,
    /// Globs to leave out. One that does not begin with `/` matches the end of a path.
    exclude: Option<Vec<Scalar>>,
    /// How to find the fields of a line. By default `auto`.
    #[schemars(with = "Option<schema::Format>")]
    format: Option<Scalar>,
    /// `{kind: logs}` gives every event `#kind = logs`.
    #[schemars(with = "Option<BTreeMap<String, Scalar>>")]
    tags: Option<BTreeMap<Scalar, Scalar>>,
    /// Where to start in the files that exist at the source's first start. By default `beginning`.
    #[schemars(with = "Option<schema::StartAt>")]
    start_at: Option<Scalar>,
    /// A longer line is cut and counted. By default `1MiB`.
    #[schemars(with = "Option<schema::Size>")]
    max_line: Option<Scalar>,
    /// A WHATWG label, such as `utf-16le` or `latin1`. By default `utf-8`.
    encoding: Option<Scalar>,
    /// Joins several lines into one event, by either `preset` or `start`.
    multiline: Option<RawMultiline>,
    /// Where and how a line gives its time.
    timestamp: Option<RawTimestamp>,
    /// Per-event query steps, run before events are stored.
    parser: Option<Scalar>,
}

pub fn check(
    raw: &Spanned<Vec<RawSource>>,
    memory: Option<usize>,
    reader: &Reader,
    document: &Document,
) -> Checked<Vec<Source>> {
    if raw.value.is_empty() {
        return Err(lang::Error::new(
            span(raw.defined),
            "`sources` needs at least one source",
        ));
    }
    let mut sources: Vec<Source> = Vec::new();
    for raw in &raw.value {
        let source = raw.check(memory, reader, document)?;
        if sources.iter().any(|other| other.name == source.name) {
            return Err(raw.name.error("another source has this name"));
        }
        sources.push(source);
    }
    Ok(sources)
}

impl RawSource {
    fn check(
        &self,
        memory: Option<usize>,
        reader: &Reader,
        document: &Document,
    ) -> Checked<Source> {
        if self.paths.is_empty() {
            return Err(self
                .name
                .error("this source needs at least one path in `paths`"));
        }
        let globs = |list: &[Scalar]| {
            list.iter()
                .map(|path| reader.read(path, glob))
                .collect::<Checked<_>>()
        };
        let is_end = values::one_of(&START_AT);
        let max_line = |text: &str| match values::size(text)? {
            bytes if memory.is_some_and(|memory| bytes > memory / 4) => {
                Err("this is over a quarter of `memory`".into())
            }
            bytes @ 1..=LARGEST_MAX_LINE => Ok(bytes),
            _ => Err(format!(
                "expected a size from 1B to {}MiB",
                LARGEST_MAX_LINE >> 20
            )),
        };
        let format = reader
            .optional(&self.format, format)?
            .unwrap_or(Format::Auto);
        if format == Format::Csv && self.multiline.is_some() {
            return Err(self
                .name
                .error("CSV takes no `multiline`: a record goes on while a quote is open"));
        }
        let steps = |text: &Scalar| {
            document.refuse_tag_in_comment(text)?;
            let placed = |error| {
                document
                    .place(text, "parser", &error)
                    .unwrap_or_else(|| text.error(error.message))
            };
            Steps::new(&text.text).map_err(placed)
        };
        let times = self
            .timestamp
            .as_ref()
            .map(|raw| raw.check(reader))
            .transpose()?
            .unwrap_or_default();
        Ok(Source {
            name: reader.read(&self.name, values::name)?,
            watch: Watch {
                paths: globs(&self.paths)?,
                exclude: globs(self.exclude.as_deref().unwrap_or_default())?,
                start_at_end: reader.optional(&self.start_at, is_end)?.unwrap_or(false),
                framing: Arc::new(Framing {
                    max_line: reader
                        .optional(&self.max_line, max_line)?
                        .unwrap_or(DEFAULT_MAX_LINE),
                    encoding: reader
                        .optional(&self.encoding, encoding_named)?
                        .unwrap_or(encoding_rs::UTF_8),
                    multiline: self
                        .multiline
                        .as_ref()
                        .map(|raw| raw.check(&self.name, reader))
                        .transpose()?,
                    is_csv: format == Format::Csv,
                }),
            },
            format,
            parsing: Parsing {
                steps: self.parser.as_ref().map(steps).transpose()?,
                ..times
            },
            tags: self.tags(reader)?,
        })
    }

    fn tags(&self, reader: &Reader) -> Checked<BTreeMap<String, String>> {
        let mut tags = BTreeMap::new();
        for (key, value) in self.tags.iter().flatten() {
            let name = values::name(key.text.trim_start_matches('#'))
                .map_err(|message| key.error(message))?;
            if name == "source" {
                return Err(key.error("the tag `#source` is the source's `name`"));
            }
            if tags
                .insert(name, reader.read(value, values::any)?)
                .is_some()
            {
                return Err(key.error("this tag is given twice"));
            }
        }
        Ok(tags)
    }
}

fn format(text: &str) -> Parsed<Format> {
    Format::deserialize(text.into_deserializer())
        .map_err(|error: serde::de::value::Error| error.to_string().replace("variant", "format"))
}

fn glob(text: &str) -> Parsed<String> {
    // The tailer matches a path one folder at a time, so `{a/b,c}` is no glob to it.
    for part in text.split('/') {
        globset::Glob::new(part).map_err(|error| format!("bad glob: {}", error.kind()))?;
    }
    values::filled(text)
}
