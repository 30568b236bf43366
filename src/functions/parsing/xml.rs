//! `parseXml()`.

use std::fmt::Write;

use hashbrown::HashMap;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::arguments::setting_or_empty;
use crate::functions::columns::assign_all;
use crate::functions::mapping::fields_in;
use crate::functions::new_fields::NewFields;
use crate::functions::{Function, Param};
use crate::lang::Error;

const MAX_DEPTH: usize = 128;
/// A field that is set first for valid input, so that the rows to keep come back with the other
/// fields. No XML name holds a space.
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
    plan: plan_parse_xml,
};

fn plan_parse_xml(args: &Args) -> Result<Operation, Error> {
    let field = args.get("field").field()?;
    let is_strict = args.get("strict").flag()?;
    let prefix = setting_or_empty(args.chosen("prefix"))?.to_owned();
    args.planner.writes(FieldSet::starting_with(&prefix));
    Ok(Operation::transform(move |batch, context| {
        let mut found = fields_in(&batch.column(&field), context, |text, fields| {
            if let Some(document) = XmlDocument::parse(text) {
                fields.set(IS_VALID, "");
                document.flatten(&prefix, fields);
            }
        })?;
        let valid = if found.is_empty() {
            vec![false; batch.len()]
        } else {
            let (_, marks) = found.remove(0);
            marks.present()
        };
        assign_all(found, batch);
        if is_strict {
            batch.retain(&valid);
        }
        Ok(())
    }))
}

struct XmlElement {
    depth: usize,
    /// The array that it forms with its siblings of the same name, as an index into
    /// [`XmlDocument::array_lengths`].
    array: usize,
    /// Its position in that array.
    index: usize,
    name: String,
    attributes: Vec<(String, String)>,
    text: String,
}

#[derive(Default)]
struct XmlDocument {
    /// The elements, in the order in which they open.
    elements: Vec<XmlElement>,
    array_lengths: Vec<usize>,
    /// The number of the array for each parent element and name.
    arrays: HashMap<(Option<usize>, String), usize>,
    /// The elements that are not yet closed, the outermost first.
    open: Vec<usize>,
}

impl XmlDocument {
    fn parse(text: &str) -> Option<Self> {
        let mut reader = Reader::from_str(text);
        let mut document = Self::default();
        reader.config_mut().expand_empty_elements = true;
        loop {
            match reader.read_event().ok()? {
                Event::Start(tag) => document.open_element(&tag)?,
                Event::End(_) => {
                    document.open.pop()?;
                }
                Event::Text(text) => document.add_text(&text.xml10_content())?,
                Event::CData(text) => document.add_text(&text.xml10_content())?,
                Event::GeneralRef(entity) => match entity.resolve_char_ref().ok()? {
                    Some(character) => document.add_text(character.encode_utf8(&mut [0; 4]))?,
                    None => {
                        document.add_text(resolve_predefined_entity(&entity.xml10_content())?)?
                    }
                },
                Event::Eof => break,
                _ => {}
            }
        }
        if !document.open.is_empty() || document.elements.is_empty() {
            return None;
        }
        Some(document)
    }

    fn open_element(&mut self, tag: &BytesStart) -> Option<()> {
        let name = tag.name().0.to_owned();
        let depth = self.open.len();
        let mut attributes = Vec::new();
        if depth >= MAX_DEPTH || name.is_empty() {
            return None;
        }
        // Looking for repeated attributes takes quadratic time.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.ok()?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
            attributes.push((attribute.key.0.to_owned(), value.into_owned()));
        }
        let array = *self
            .arrays
            .entry((self.open.last().copied(), name.clone()))
            .or_insert_with(|| {
                self.array_lengths.push(0);
                self.array_lengths.len() - 1
            });
        let index = self.array_lengths[array];
        self.array_lengths[array] += 1;
        self.open.push(self.elements.len());

        self.elements.push(XmlElement {
            depth,
            array,
            index,
            name,
            attributes,
            text: String::new(),
        });
        Some(())
    }

    /// Adds text to the innermost open element. Returns `None` for text outside every element.
    fn add_text(&mut self, text: &str) -> Option<()> {
        match self.open.last() {
            Some(&element) => self.elements[element].text.push_str(text),
            None if text.trim().is_empty() => {}
            None => return None,
        }
        Some(())
    }

    fn flatten(&self, prefix: &str, fields: &mut NewFields) {
        // `parent_ends` holds the length of the parent's path at each depth.
        let mut path = prefix.to_owned();
        let mut parent_ends = vec![prefix.len()];
        for (position, element) in self.elements.iter().enumerate() {
            parent_ends.truncate(element.depth + 1);
            path.truncate(parent_ends[element.depth]);
            if element.depth > 0 {
                path.push('.');
            }
            path.push_str(&element.name);
            if self.array_lengths[element.array] > 1 {
                _ = write!(path, "[{}]", element.index);
            }
            let end = path.len();
            parent_ends.push(end);
            let has_children = self
                .elements
                .get(position + 1)
                .is_some_and(|next| next.depth > element.depth);
            let text = element.text.trim();
            if !text.is_empty() || (!has_children && element.attributes.is_empty()) {
                fields.set(&path, text);
            }
            for (name, value) in &element.attributes {
                path.truncate(end);
                path.extend(["._", name]);
                fields.set(&path, value);
            }
        }
    }
}
