//! What each per-event step does, to one event at a time.

use std::rc::Rc;

use jiff::tz::TimeZone;
use tailspan::engine::Interval;

use super::clock::{HOUR, reading};
use super::number::Number;
use super::query::{Expr, Filter, Pipeline, Step};
use crate::support::Row;

#[derive(Clone, Default)]
pub struct Event {
    pub fields: Row,
    /// What free text searches: the line, then its fields by name, as they entered the pipeline.
    pub searched: Rc<[String]>,
}

impl From<Row> for Event {
    fn from(fields: Row) -> Self {
        Self {
            fields,
            ..Self::default()
        }
    }
}

impl Event {
    pub fn get(&self, field: &str) -> Option<&str> {
        self.fields.get(field).map(String::as_str)
    }

    pub fn number(&self, field: &str) -> Option<Number> {
        Number::read(self.get(field)?)
    }

    pub fn time(&self) -> Option<i64> {
        self.number("@timestamp").map(|time| time.double() as i64)
    }

    /// Assigning null does nothing.
    pub fn assign(&mut self, field: &str, value: Option<String>) {
        self.fields
            .extend(value.map(|value| (field.to_owned(), value)));
    }
}

impl Pipeline {
    pub fn run(&self, events: Vec<Event>, interval: Interval) -> Vec<Event> {
        self.0.iter().fold(events, |events, step| match step {
            Step::Aggregate(aggregate) => aggregate.run(events, interval),
            Step::SelfJoin(join) => join.run(&events),
            step => events
                .into_iter()
                .flat_map(|event| step.outputs(event))
                .collect(),
        })
    }
}

impl Step {
    fn outputs(&self, event: Event) -> Vec<Event> {
        match self {
            Self::Lookup(lookup) => lookup.apply(event),
            Self::Case(branches) => {
                let mut outputs = branches
                    .iter()
                    .map(|branch| branch.run(vec![event.clone()], Interval::default()));
                outputs
                    .find(|events| !events.is_empty())
                    .unwrap_or_default()
            }
            _ => self.apply(event).into_iter().collect::<Vec<_>>(),
        }
    }

    /// For the steps that give one event at most.
    fn apply(&self, mut event: Event) -> Option<Event> {
        match self {
            Self::Filter(filter) => return filter.passes(&event).then_some(event),
            Self::Test(condition) => return (condition.value(&event)? == "true").then_some(event),
            Self::Capture(field, regex) => {
                let captures = match field {
                    Some(field) => regex.captures(event.get(field)?),
                    None => event.searched.iter().find_map(|text| regex.captures(text)),
                };
                event.fields.extend(captures?);
            }
            Self::Assign(field, value) => event.assign(field, value.value(&event)),
            Self::Select(fields) => event.fields.retain(|name, _| fields.contains(&&**name)),
            Self::Rename(old, new) => {
                let value = event.fields.remove(*old);
                event.assign(new, value);
            }
            Self::Drop(field) => _ = event.fields.remove(*field),
            Self::Hour(field, zone) => {
                let hour = event
                    .time()
                    .map(|time| reading(&TimeZone::get(zone).unwrap(), time) / HOUR % 24);
                event.assign(field, hour.map(|hour| hour.to_string()));
            }
            Self::Lookup(_) | Self::Case(_) | Self::SelfJoin(_) | Self::Aggregate(_) => {
                unreachable!("it may give more")
            }
        }
        Some(event)
    }
}

pub fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((before, after)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let Some(rest) = text.strip_prefix(before) else {
        return false;
    };
    (0..=rest.len())
        .filter_map(|skipped| rest.get(skipped..))
        .any(|rest| glob_matches(after, rest))
}

impl Filter {
    pub fn passes(&self, event: &Event) -> bool {
        match self {
            Self::Text(pattern) => {
                pattern == "*"
                    || event
                        .searched
                        .iter()
                        .any(|text| glob_matches(&format!("*{pattern}*"), text))
            }
            Self::TextRegex(regex) => event.searched.iter().any(|text| regex.is_in(text)),
            Self::Glob(field, pattern) => event
                .get(field)
                .is_some_and(|text| glob_matches(pattern, text)),
            Self::NotGlob(field, pattern) => event
                .get(field)
                .is_none_or(|text| !glob_matches(pattern, text)),
            Self::Regex(field, regex) => event.get(field).is_some_and(|text| regex.is_in(text)),
            Self::Compare(field, comparison, bound) => event
                .number(field)
                .is_some_and(|number| number.holds(comparison, Number::read(bound).unwrap())),
            Self::Not(filter) => !filter.passes(event),
            Self::And(left, right) => left.passes(event) && right.passes(event),
            Self::Or(left, right) => left.passes(event) || right.passes(event),
        }
    }
}

impl Expr {
    fn value(&self, event: &Event) -> Option<String> {
        let (left, operator, right) = match self {
            Self::Field(field) => return event.get(field).map(str::to_owned),
            Self::Number(text) | Self::Text(text) => return Some((*text).to_owned()),
            Self::Binary(left, operator, right) => {
                (left.value(event)?, *operator, right.value(event)?)
            }
        };
        let numbers = Number::read(&left).zip(Number::read(&right));
        Some(match operator {
            "==" | "!=" => (numbers.map_or(left == right, |(a, b)| a.holds("=", b))
                == (operator == "=="))
                .to_string(),
            "<" | "<=" | ">" | ">=" => numbers.map(|(a, b)| a.holds(operator, b))?.to_string(),
            _ => numbers.and_then(|(a, b)| a.apply(operator, b))?.text(),
        })
    }
}
