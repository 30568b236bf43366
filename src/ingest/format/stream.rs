//! What the lines of one file share.

use std::path::Path;
use std::sync::Arc;

use jiff::tz::TimeZone;

use super::predict::LineLayout;
use super::steps::ParserSteps;
use super::{Format, csv};
use crate::column::{Extent, Name};
use crate::engine::Skipped;
use crate::functions::TimeFormat;
use crate::store::{FileFields, SOURCE};
use crate::text::time::TimeFinder;

/// What a source says about reading its lines, besides their format.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parsing {
    /// The field that holds the time, in place of the usual keys.
    pub time_field: Option<String>,
    pub time_format: Option<Arc<TimeFormat>>,
    /// The zone of the times that name none.
    pub zone: Option<TimeZone>,
    pub steps: Option<ParserSteps>,
}

/// What is remembered of the times of some events.
#[derive(Clone, Copy, Debug, Default)]
pub struct EventTimes {
    pub newest: Option<i64>,
    /// Whether any had no time of its own, and so got its time of arrival.
    pub has_untimed: bool,
}

impl EventTimes {
    pub fn merge(self, other: EventTimes) -> EventTimes {
        EventTimes {
            newest: self.newest.max(other.newest),
            has_untimed: self.has_untimed || other.has_untimed,
        }
    }
}

/// An event whose time is further than this from its arrival is counted as late or ahead.
const STRAY_MS: i64 = 60_000;

/// Counts the events that may not land in the window that their writer meant.
#[derive(Clone, Copy, Debug, Default)]
pub struct StrayCounts {
    pub untimed: u64,
    late: u64,
    ahead: u64,
}

impl StrayCounts {
    pub fn add(&mut self, more: Self) {
        self.untimed += more.untimed;
        self.late += more.late;
        self.ahead += more.ahead;
    }

    pub fn by_kind(self) -> [(&'static str, u64); 3] {
        [
            ("untimed", self.untimed),
            ("late", self.late),
            ("ahead", self.ahead),
        ]
    }
}

pub struct Stream {
    pub(super) format: Format,
    pub(super) origin: Arc<FileFields>,
    pub(super) parsing: Parsing,
    pub(super) csv_header: csv::Header,
    times: TimeFinder,
    pub(super) report: ParseReport,
}

/// What became of some lines.
#[derive(Clone, Debug, Default)]
pub struct ParseReport {
    /// The events that were stored.
    pub events: u64,
    pub times: EventTimes,
    pub strays: StrayCounts,
    /// The events that went through a `parser`, and those that it failed on.
    pub given_to_parser: u64,
    pub skipped: Skipped,
    /// Why their CSV header may not be the right one.
    pub csv_doubt: Option<csv::HeaderDoubt>,
}

impl ParseReport {
    /// Returns what a user who is watching should be told about the file at `path`.
    pub fn warnings(&self, path: &str) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Some(cause) = &self.skipped.cause {
            warnings.push(format!("the `parser` dropped lines of {path}: {cause}"));
        }
        if let Some(doubt) = self.csv_doubt {
            warnings.push(format!("in {path}, {doubt}"));
        }
        warnings
    }
}

/// Returns the fields that all lines of the file at `path` share. Tags are named without their `#`.
pub fn origin_of<'a>(path: &str, tags: impl IntoIterator<Item = (&'a str, &'a str)>) -> FileFields {
    let mut fields: Vec<(Name, String)> = vec![(SOURCE.into(), path.to_owned())];
    for (name, value) in tags {
        fields.push((format!("#{name}").into(), value.to_owned()));
    }
    if let Some(values) = kubelet_tags(Path::new(path)) {
        for (name, value) in KUBELET_TAGS.into_iter().zip(values) {
            fields.push((name.into(), value.to_owned()));
        }
    }
    FileFields { fields }
}

impl Stream {
    /// Tags are named without their `#`.
    pub fn new<'a>(
        path: &str,
        format: Format,
        tags: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        Self {
            format,
            origin: Arc::new(origin_of(path, tags)),
            parsing: Parsing::default(),
            csv_header: csv::Header::default(),
            times: TimeFinder::default(),
            report: ParseReport::default(),
        }
    }

    pub fn origin(&self) -> &Arc<FileFields> {
        &self.origin
    }

    /// Returns the report on the lines since the last call.
    pub fn take_report(&mut self) -> ParseReport {
        ParseReport {
            csv_doubt: self.csv_header.doubt.take(),
            ..std::mem::take(&mut self.report)
        }
    }

    pub fn with(self, parsing: &Parsing) -> Self {
        Self {
            times: parsing
                .zone
                .clone()
                .map(TimeFinder::in_zone)
                .unwrap_or_default(),
            parsing: parsing.clone(),
            ..self
        }
    }

    /// Returns the time that a line spells, given its layout if it has fields.
    #[inline]
    pub(super) fn time_in(
        &mut self,
        line: &[u8],
        layout: Option<&LineLayout>,
        values: &[Extent],
        now: i64,
    ) -> Option<i64> {
        let Parsing {
            time_field,
            time_format,
            zone,
            ..
        } = &self.parsing;
        let Some(layout) = layout else {
            return match time_format {
                Some(format) => format.time_near_start(line, zone.as_ref(), now),
                None => self.times.in_line(line, now).map(|stamp| stamp.ms),
            };
        };
        let mut in_slot = |slot: usize| match (time_format, &line[values[slot].range()]) {
            (Some(format), value) => format.time_of(value, zone.as_ref(), now),
            (None, value) => self.times.in_value(value, now).map(|stamp| stamp.ms),
        };
        match time_field {
            Some(field) => in_slot(layout.slot_of(field)?),
            None => layout.time_slots.iter().copied().find_map(in_slot),
        }
    }

    /// Counts an event, and gives the time to store it under.
    #[inline]
    pub(super) fn admit(&mut self, own_time: Option<i64>, now: i64) -> i64 {
        let time = own_time.unwrap_or(now);
        let is_untimed = own_time.is_none();
        let report = &mut self.report;
        report.events += 1;
        report.times = report.times.merge(EventTimes {
            newest: Some(time),
            has_untimed: is_untimed,
        });
        report.strays.add(StrayCounts {
            untimed: is_untimed.into(),
            late: (time < now - STRAY_MS).into(),
            ahead: (time > now + STRAY_MS).into(),
        });
        time
    }
}

/// The tags that a path in the kubelet's layout gives.
pub const KUBELET_TAGS: [&str; 3] = ["#namespace", "#pod", "#container"];

/// Returns the values of [`KUBELET_TAGS`] from `NAMESPACE_POD_UID/CONTAINER/RESTART.log`, or from
/// the kubelet's link to it, `POD_NAMESPACE_CONTAINER-ID.log`.
fn kubelet_tags(path: &Path) -> Option<[&str; 3]> {
    let mut names = path.iter().rev().map(|name| name.to_str());
    let (stem, _) = names.next()??.rsplit_once(".log")?;
    let is_restart_count = stem.parse::<u32>().is_ok();
    if is_restart_count {
        let container = names.next()??;
        let [namespace, pod, uid] = three_parts(names.next()??)?;
        let is_a_pods_folder = is_id(uid) || names.next()? == Some("pods");
        is_a_pods_folder.then_some([namespace, pod, container])
    } else {
        let [pod, namespace, rest] = three_parts(stem)?;
        let (container, id) = rest.rsplit_once('-')?;
        is_id(id).then_some([namespace, pod, container])
    }
}

fn is_id(text: &str) -> bool {
    text.len() >= 32
        && text
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

fn three_parts(name: &str) -> Option<[&str; 3]> {
    name.split('_').collect::<Vec<_>>().try_into().ok()
}
