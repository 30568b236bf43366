//! Which time zone an event's time is in.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use crate::column::{Column, Name};
use crate::engine::Batch;
use crate::engine::plan::{Arg, Args};
use crate::lang::Error;
use crate::text::time::zone_named;

/// The `timezone` and `timezoneField` parameters.
pub struct Zones {
    pub given: Option<TimeZone>,
    field: Option<Name>,
    of_query: Option<TimeZone>,
}

impl Zones {
    pub fn new(args: &Args) -> Result<Self, Error> {
        let given = args.chosen("timezone").map(Arg::time_zone).transpose()?;
        let field = args.chosen("timezoneField").map(Arg::field).transpose()?;
        Ok(Self {
            field: field.filter(|_| given.is_none()),
            given,
            of_query: args.planner.time_zone(),
        })
    }

    /// The zones that the events name, where those matter.
    pub fn column(&self, batch: &mut Batch) -> Column {
        self.field
            .as_ref()
            .map(|field| batch.column(field))
            .unwrap_or_else(|| Column::missing(batch.len()))
    }

    /// The zone that was given, or else the one that `row` of [`Self::column`] names, or else the
    /// query's.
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

/// `Z` for UTC, and otherwise the zone's name or its offset.
pub fn name_of(zone: &TimeZone) -> String {
    let seconds = zone.to_offset(Timestamp::UNIX_EPOCH).seconds();
    match zone.iana_name() {
        Some(name) if !name.ends_with("UTC") => name.to_owned(),
        _ if zone.to_offset(Timestamp::UNIX_EPOCH) == Offset::UTC => "Z".to_owned(),
        _ => {
            format!(
                "{}{:02}:{:02}",
                if seconds < 0 { '-' } else { '+' },
                seconds.abs() / 3600,
                seconds.abs() / 60 % 60
            )
        }
    }
}
