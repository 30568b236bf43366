//! Which time zone an event's time is in.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use crate::column::{Column, Name};
use crate::engine::Batch;
use crate::engine::plan::{Arg, Args};
use crate::lang::Error;
use crate::text::time::zone_named;

/// The `timezone` and `timezoneField` parameters.
pub struct ZoneSource {
    given: Option<TimeZone>,
    field: Option<Name>,
    of_query: Option<TimeZone>,
}

impl ZoneSource {
    pub fn new(args: &Args) -> Result<Self, Error> {
        let given = args.chosen("timezone").map(Arg::time_zone).transpose()?;
        let field = args.chosen("timezoneField").map(Arg::field).transpose()?;
        Ok(Self {
            field: if given.is_some() { None } else { field },
            given,
            of_query: args.planner.time_zone(),
        })
    }

    /// Returns the zones that the events name, where those matter.
    pub fn column(&self, batch: &mut Batch) -> Column {
        match &self.field {
            Some(field) => batch.column(field),
            None => Column::missing(batch.len()),
        }
    }

    /// Returns the zone that was given, or else the one that `row` of [`Self::column`] names, or
    /// else the query's.
    pub fn at(&self, column: &Column, row: usize) -> Result<Option<TimeZone>, UnknownZone> {
        if self.given.is_some() {
            return Ok(self.given.clone());
        }
        match column.str(row) {
            None | Some("") => Ok(self.of_query.clone()),
            Some(name) => zone_named(name).map(Some).ok_or(UnknownZone),
        }
    }
}

/// An event names a zone that is not known. No other may stand in for it.
pub struct UnknownZone;

/// Returns `Z` for UTC, and otherwise the zone's name or its offset.
pub fn name_of(zone: &TimeZone) -> String {
    if let Some(name) = zone.iana_name()
        && !name.ends_with("UTC")
    {
        return name.to_owned();
    }
    let offset = zone.to_offset(Timestamp::UNIX_EPOCH);
    if offset == Offset::UTC {
        return "Z".to_owned();
    }
    let sign = if offset.is_negative() { '-' } else { '+' };
    let minutes = offset.seconds().abs() / 60;
    format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60)
}
