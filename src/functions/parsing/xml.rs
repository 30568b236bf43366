//! `parseXml()`.

use std::fmt::Write;

use hashbrown::HashMap;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::Arg;
use crate::functions::mapping::{assign_all, fields_in};
use crate::functions::new_fields::NewFields;
use crate::functions::{Function, Param};

const MAX_DEPTH: usize = 128;
/// Set for valid input, so that the rows to keep come back with the other fields. No XML name holds
/// a space.
const IS_VALID: &str = " ";

pub const PARSE_XML: Function = Function {
    name: "parseXml",
    summary: "Flattens XML into at most 10,000 fields. An element's text goes to its dotted path \
              from the root, an attribute to `path._name`, and repeated elements to an array. XML \
              that is more than 128 deep or uses entities of its own is invalid.",
    params: &[
        Param::default("field", "@rawstring", "The field to parse.").unnamed(),
        Param::optional("prefix", "Put before each name as it is: no dot is added."),
        Param::default(
            "strict",
            "false",
            "With `true`, events with no valid XML are dropped.",
        ),
    ],
    example: r#"report := "<job id='7'><ok>yes</ok></job>" | parseXml(report)"#,
    plan: |args| {
        let (field, is_strict) = (args.get("field").field()?, args.get("strict").flag()?);
        let prefix = args
            .chosen("prefix")
            .map_or(Ok(""), Arg::setting)?
            .to_owned();
        args.planner.writes(FieldSet::starting_with(&prefix));
        Ok(Operation::transform(move |batch, context| {
            let mut found = fields_in(&batch.column(&field), context, |text, fields| {
                if let Some(document) = Document::parse(text) {
                    fields.set(IS_VALID, "");
                    document.flatten(&prefix, fields);
                }
            })?;
            let valid = if found.is_empty() {
                vec![false; batch.len()]
            } else {
                found.remove(0).1.present()
            };
            assign_all(found, batch);
            if is_strict {
                batch.retain(&valid);
            }
            Ok(())
        }))
    },
};

struct Element {
    depth: usize,
    /// Its siblings of the same name, as an index into [`Document::counts`]; and its place among
    /// them.
    namesakes: usize,
    index: usize,
    name: String,
    attributes: Vec<(String, String)>,
    text: String,
}

#[derive(Default)]
struct Document {
    /// In the order in which they open.
    elements: Vec<Element>,
    counts: Vec<usize>,
    namesakes_by_parent: HashMap<(Option<usize>, String), usize>,
    open: Vec<usize>,
}

impl Document {
    fn parse(text: &str) -> Option<Self> {
        let (mut reader, mut document) = (Reader::from_str(text), Self::default());
        reader.config_mut().expand_empty_elements = true;
        loop {
            match reader.read_event().ok()? {
                Event::Start(tag) => document.open_element(&tag)?,
                Event::End(_) => _ = document.open.pop()?,
                Event::Text(text) => document.add_text(&text.xml10_content())?,
                Event::CData(text) => document.add_text(&text.xml10_content())?,
                Event::GeneralRef(entity) => match entity.resolve_char_ref().ok()? {
                    Some(character) => document.add_text(character.encode_utf8(&mut [0; 4]))?,
                    None => {
                        document.add_text(resolve_predefined_entity(&entity.xml10_content())?)?
                    }
                },
                Event::Eof => {
                    return (document.open.is_empty() && !document.elements.is_empty())
                        .then_some(document);
                }
                _ => {}
            }
        }
    }

    fn open_element(&mut self, tag: &BytesStart) -> Option<()> {
        let (name, depth, mut attributes) = (tag.name().0.to_owned(), self.open.len(), Vec::new());
        // Looking for repeated attributes takes quadratic time.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.ok()?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
            attributes.push((attribute.key.0.to_owned(), value.into_owned()));
        }
        let namesakes = *self
            .namesakes_by_parent
            .entry((self.open.last().copied(), name.clone()))
            .or_insert_with(|| {
                self.counts.push(0);
                self.counts.len() - 1
            });
        let index = self.counts[namesakes];
        self.counts[namesakes] += 1;
        self.open.push(self.elements.len());
        let is_allowed = depth < MAX_DEPTH && !name.is_empty();
        self.elements.push(Element {
            depth,
            namesakes,
            index,
            name,
            attributes,
            text: String::new(),
        });
        is_allowed.then_some(())
    }

    /// `None` for text outside every element.
    fn add_text(&mut self, text: &str) -> Option<()> {
        match self.open.last() {
            Some(&element) => self.elements[element].text.push_str(text),
            None => text.trim().is_empty().then_some(())?,
        }
        Some(())
    }

    fn flatten(&self, prefix: &str, fields: &mut NewFields) {
        // By depth, the length of the parent's path.
        let (mut path, mut parent_ends) = (prefix.to_owned(), vec![prefix.len()]);
        for (at, element) in self.elements.iter().enumerate() {
            parent_ends.truncate(element.depth + 1);
            path.truncate(parent_ends[element.depth]);
            path.extend([if element.depth > 0 { "." } else { "" }, &element.name]);
            if self.counts[element.namesakes] > 1 {
                _ = write!(path, "[{}]", element.index);
            }
            let end = path.len();
            parent_ends.push(end);
            let has_children = self
                .elements
                .get(at + 1)
                .is_some_and(|next| next.depth > element.depth);
            if !element.text.trim().is_empty() || !has_children && element.attributes.is_empty() {
                fields.set(&path, element.text.trim());
            }
            for (name, value) in &element.attributes {
                path.truncate(end);
                path.extend(["._", name]);
                fields.set(&path, value);
            }
        }
    }
}
