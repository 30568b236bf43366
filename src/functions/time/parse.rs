//! Reading times from text.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::format::{ISO_8601, LetterCase, TimeExtent, TimeFormat};
use super::incomplete::{YearRule, to_instant};
use super::zones::{UnknownZone, ZoneSource, name_of};
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::columns::assign_all;
use crate::functions::distinct_rows::DistinctRows;
use crate::functions::new_fields::declare_errors;
use crate::functions::{Function, Param};
use crate::lang::Error;
use crate::text::time::{FoundTime, find};

const AS: Param = Param::default(
    "as",
    "@timestamp",
    "The field to write epoch milliseconds to.",
);
const TIMEZONE_AS: Param = Param::default(
    "timezoneAs",
    "@timezone",
    "The field to write the zone to. UTC is `Z`.",
);
const TIMEZONE_FIELD: Param = Param::default(
    "timezoneField",
    "@timezone",
    "A field that names the zone, for when neither the text nor `timezone` does. With no zone at \
     all, parsing fails.",
);
const ADD_ERRORS: Param = Param::default(
    "addErrors",
    "true",
    "Whether a failure sets `@error` and `@error_msg`. The event goes on either way.",
);

pub const PARSE_TIMESTAMP: Function = Function {
    name: "parseTimestamp",
    summary: "Reads a time in a known format. With no year, it is this year, or last year if that \
              would be more than 8 days ahead. Parts that contradict each other, and an hour from \
              1 to 12 with no AM or PM, fail.",
    params: &[
        Param::default(
            "format",
            ISO_8601,
            "A pattern of Java's `DateTimeFormatter`, with English names; or, for epoch times, \
             `seconds`, `unixtime`, `unixTimeSeconds`, `millis`, `milliseconds`, `unixTimeMillis` \
             or `nanos`.",
        )
        .unnamed(),
        Param::required("field", "The field that holds the time, and nothing else."),
        Param::optional("timezone", "The time's zone. It overrides one in the text."),
        AS,
        TIMEZONE_AS,
        TIMEZONE_FIELD,
        Param::default(
            "caseSensitive",
            "true",
            "With `false`, names and literals match in any case.",
        ),
        ADD_ERRORS,
    ],
    example: concat!(
        r#"at := "05/Mar/2024:05:00:30 -0500" | "#,
        r#"parseTimestamp("dd/MMM/yyyy:HH:mm:ss Z", field=at)"#,
    ),
    plan: plan_parse_timestamp,
};

fn plan_parse_timestamp(args: &Args) -> Result<Operation, Error> {
    let case = if args.get("caseSensitive").flag()? {
        LetterCase::Exact
    } else {
        LetterCase::Any
    };
    let pattern = args.get("format");
    let format = TimeFormat::new(pattern.setting()?, case).map_err(|error| {
        pattern
            .error(error.to_string())
            .with_help("for example `\"yyyy-MM-dd'T'HH:mm:ss[.SSS]XXX\"` or `seconds`")
    })?;
    let overrides_zone = args.chosen("timezone").is_some();
    let rule = YearRule {
        years_ahead: 0,
        days_ahead: 8,
    };
    plan_reading(args, rule, move |text| {
        let mut found = format.read(text, TimeExtent::Whole)?;
        if overrides_zone && let FoundTime::Written(written) = &mut found {
            written.zone = None;
        }
        Some(found)
    })
}

pub const FIND_TIMESTAMP: Function = Function {
    name: "findTimestamp",
    summary: "Reads the first time that starts within 128 characters: a date and a time with \
              seconds, such a time alone, or an epoch time of 10, 13, 16 or 19 digits. A missing \
              year is the latest that is at most 7 days ahead; a missing date is today, or \
              yesterday if that is over 10 minutes ahead.",
    params: &[
        Param::default("field", "@rawstring", "The field to search."),
        Param::optional("timezone", "The zone of a time that names none."),
        AS,
        TIMEZONE_AS,
        TIMEZONE_FIELD,
        ADD_ERRORS,
    ],
    example: "findTimestamp(timezone=UTC, as=logged_at)",
    plan: plan_find_timestamp,
};

fn plan_find_timestamp(args: &Args) -> Result<Operation, Error> {
    let rule = YearRule {
        years_ahead: 1,
        days_ahead: 7,
    };
    plan_reading(args, rule, find)
}

/// Plans a step that sets the time that `read` finds in `field`, and its zone.
fn plan_reading(
    args: &Args,
    rule: YearRule,
    read: impl Fn(&str) -> Option<FoundTime> + Send + Sync + 'static,
) -> Result<Operation, Error> {
    let field = args.get("field").field()?;
    let zones = ZoneSource::new(args)?;
    let time_target = args.get("as").output()?;
    let zone_target = args.get("timezoneAs").output()?;
    let adds_errors = args.get("addErrors").flag()?;
    if adds_errors {
        declare_errors(args.planner);
    }
    Ok(Operation::transform(move |batch, context| {
        let inputs = [batch.column(&field), zones.column(batch)];
        let [texts, zone_names] = &inputs;
        // Events mostly share a zone, so its name is worked out only when it changes.
        let mut last_zone = TimeZone::UTC;
        let mut last_zone_name = name_of(&last_zone);
        let fields =
            DistinctRows::of_all(&inputs, batch.len()).fields(context, |row, fields| {
                let Some(text) = texts.str(row) else {
                    return Ok(());
                };
                match resolve(read(text), || zones.at(zone_names, row), context.now, rule) {
                    Ok(ZonedTime { time, zone }) => {
                        if zone != last_zone {
                            last_zone_name = name_of(&zone);
                            last_zone = zone;
                        }
                        fields.set(
                            &time_target,
                            itoa::Buffer::new().format(time.as_millisecond()),
                        );
                        fields.set(&zone_target, &last_zone_name);
                    }
                    Err(error) if adds_errors => fields.set_error(error.message()),
                    Err(_) => {}
                }
                Ok(())
            })?;
        assign_all(fields, batch);
        Ok(())
    }))
}

struct ZonedTime {
    time: Timestamp,
    zone: TimeZone,
}

/// The reason why an event's text gives no time.
enum UnreadTime {
    NotFound,
    UnknownZone,
    NoZone,
    NoSuchDate,
}

impl UnreadTime {
    /// Returns the text for `@error_msg`, without allocating for each event.
    fn message(self) -> &'static str {
        match self {
            Self::NotFound => "found no time in the expected format",
            Self::UnknownZone => "the event's time zone is unknown",
            Self::NoZone => "the time has no zone, and none was given",
            Self::NoSuchDate => "there is no such date",
        }
    }
}

/// Turns what was found into an instant. `event_zone` is called only if the text names no zone.
fn resolve(
    found: Option<FoundTime>,
    event_zone: impl FnOnce() -> Result<Option<TimeZone>, UnknownZone>,
    now: i64,
    rule: YearRule,
) -> Result<ZonedTime, UnreadTime> {
    let written = match found.ok_or(UnreadTime::NotFound)? {
        FoundTime::Written(written) => written,
        FoundTime::Epoch(time) => {
            // The instant does not depend on the zone, so a bad one is no error.
            let zone = event_zone().ok().flatten().unwrap_or(TimeZone::UTC);
            return Ok(ZonedTime { time, zone });
        }
    };
    let zone = match &written.zone {
        Some(zone) => zone.clone(),
        None => match event_zone() {
            Ok(Some(zone)) => zone,
            Ok(None) => return Err(UnreadTime::NoZone),
            Err(UnknownZone) => return Err(UnreadTime::UnknownZone),
        },
    };
    let time = to_instant(&written, &zone, now, rule).ok_or(UnreadTime::NoSuchDate)?;
    Ok(ZonedTime { time, zone })
}
