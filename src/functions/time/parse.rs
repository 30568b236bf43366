//! Reading times from text.

use jiff::tz::TimeZone;

use super::format::{ISO_8601, TimeFormat};
use super::written::{YearRule, place};
use super::zones::{UnknownZone, Zones, name_of};
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::mapping::{Distinct, assign_all};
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
    example: r#"at := "05/Mar/2024:05:00:30 -0500" | parseTimestamp("dd/MMM/yyyy:HH:mm:ss Z", field=at)"#,
    plan: |args| {
        let (format, ignores_case) = (args.get("format"), !args.get("caseSensitive").flag()?);
        let (text, rule) = (
            format.setting()?,
            YearRule {
                years_ahead: 0,
                days_ahead: 8,
            },
        );
        let pattern = TimeFormat::new(text, ignores_case).map_err(|message| {
            format
                .error(message)
                .with_help("for example `\"yyyy-MM-dd'T'HH:mm:ss[.SSS]XXX\"` or `seconds`")
        })?;
        let overrides_zone = args.chosen("timezone").is_some();
        plan_reading(args, rule, move |text| {
            let mut found = pattern.read(text, false)?;
            if let FoundTime::Written(written) = &mut found {
                written.zone.take_if(|_| overrides_zone);
            }
            Some(found)
        })
    },
};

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
    plan: |args| {
        plan_reading(
            args,
            YearRule {
                years_ahead: 1,
                days_ahead: 7,
            },
            find,
        )
    },
};

fn plan_reading(
    args: &Args,
    rule: YearRule,
    read: impl Fn(&str) -> Option<FoundTime> + Send + Sync + 'static,
) -> Result<Operation, Error> {
    let (field, zones) = (args.get("field").field()?, Zones::new(args)?);
    let (time_target, zone_target) = (args.get("as").output()?, args.get("timezoneAs").output()?);
    let adds_errors = args.get("addErrors").flag()?;
    if adds_errors {
        declare_errors(args.planner);
    }
    Ok(Operation::transform(move |batch, context| {
        let inputs = [batch.column(&field), zones.column(batch)];
        let resolve = |text, row| match read(text).ok_or("found no time in the expected format")? {
            FoundTime::Epoch(time) => Ok((
                time,
                zones
                    .at(&inputs[1], row)
                    .ok()
                    .flatten()
                    .unwrap_or(TimeZone::UTC),
            )),
            FoundTime::Written(written) => {
                let zone = match &written.zone {
                    Some(zone) => Some(zone.clone()),
                    None => zones
                        .at(&inputs[1], row)
                        .map_err(|UnknownZone| "the event's time zone is unknown")?,
                };
                let zone = zone.ok_or("the time has no zone, and none was given")?;
                Ok((
                    place(&written, &zone, context.now, rule).ok_or("there is no such date")?,
                    zone,
                ))
            }
        };
        let mut last_zone = (TimeZone::UTC, name_of(&TimeZone::UTC));
        let fields = Distinct::of_all(&inputs, batch.len()).fields(context, |row, fields| {
            match inputs[0].str(row).map(|text| resolve(text, row)) {
                Some(Ok((time, zone))) => {
                    if zone != last_zone.0 {
                        last_zone = (zone.clone(), name_of(&zone));
                    }
                    fields.set(
                        &time_target,
                        itoa::Buffer::new().format(time.as_millisecond()),
                    );
                    fields.set(&zone_target, &last_zone.1);
                }
                Some(Err(reason)) if adds_errors => fields.set_error(reason),
                _ => {}
            }
            Ok(())
        })?;
        assign_all(fields, batch);
        Ok(())
    }))
}
