//! The `time:` functions, which each give one part of a time.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::zones::ZoneSource;
use crate::column::Column;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::columns::{NO_ROW, number_at, small_numbers};
use crate::functions::distinct_rows::DistinctRows;
use crate::functions::mapping::assigning;
use crate::functions::{Function, Param};
use crate::lang::Error;
use crate::text::time::{MONTHS, WEEKDAYS};

const fn params(output: &'static str) -> [Param; 4] {
    [
        Param::default(
            "field",
            "@timestamp",
            "The field that holds the time, in epoch milliseconds.",
        )
        .unnamed(),
        Param::optional("timezone", "The zone to read it in. By default, UTC."),
        Param::optional(
            "timezoneField",
            "A field that names the zone, for when `timezone` is not given. An unknown zone sets \
             nothing.",
        ),
        Param::output(output),
    ]
}

pub const YEAR: Function = Function {
    name: "time:year",
    summary: "The year.",
    params: &params("_year"),
    example: "time:year() | groupBy(_year)",
    plan: |args| numbered(args, |time| time.year()),
};

pub const MONTH: Function = Function {
    name: "time:month",
    summary: "The month, from 1 to 12.",
    params: &params("_month"),
    example: "time:month() | groupBy(_month)",
    plan: |args| numbered(args, |time| time.month().into()),
};

pub const MONTH_NAME: Function = Function {
    name: "time:monthName",
    summary: "The month's name, such as `March`.",
    params: &params("_monthName"),
    example: "time:monthName() | groupBy(_monthName)",
    plan: |args| named(args, &MONTHS, |time| i16::from(time.month()) - 1),
};

pub const WEEK_OF_YEAR: Function = Function {
    name: "time:weekOfYear",
    summary: "The ISO 8601 week, from 1 to 53.",
    params: &params("_weekOfYear"),
    example: "time:weekOfYear() | groupBy(_weekOfYear)",
    plan: |args| numbered(args, |time| time.date().iso_week_date().week().into()),
};

pub const DAY_OF_YEAR: Function = Function {
    name: "time:dayOfYear",
    summary: "The day of the year, from 1 to 366.",
    params: &params("_dayOfYear"),
    example: "time:dayOfYear() | groupBy(_dayOfYear)",
    plan: |args| numbered(args, |time| time.day_of_year()),
};

pub const DAY_OF_MONTH: Function = Function {
    name: "time:dayOfMonth",
    summary: "The day of the month, from 1 to 31.",
    params: &params("_dayOfMonth"),
    example: "time:dayOfMonth() | groupBy(_dayOfMonth)",
    plan: |args| numbered(args, |time| time.day().into()),
};

pub const DAY_OF_WEEK: Function = Function {
    name: "time:dayOfWeek",
    summary: "The day of the week, from 1 for Monday to 7.",
    params: &params("_dayOfWeek"),
    example: "time:dayOfWeek() | groupBy(_dayOfWeek)",
    plan: |args| numbered(args, |time| time.weekday().to_monday_one_offset().into()),
};

pub const DAY_OF_WEEK_NAME: Function = Function {
    name: "time:dayOfWeekName",
    summary: "The day's name, such as `Tuesday`.",
    params: &params("_dayOfWeekName"),
    example: "time:dayOfWeekName() | groupBy(_dayOfWeekName)",
    plan: |args| {
        named(args, &WEEKDAYS, |time| {
            time.weekday().to_monday_zero_offset().into()
        })
    },
};

pub const HOUR: Function = Function {
    name: "time:hour",
    summary: "The hour, from 0 to 23.",
    params: &params("_hour"),
    example: "time:hour() | groupBy(_hour)",
    plan: |args| numbered(args, |time| time.hour().into()),
};

pub const MINUTE: Function = Function {
    name: "time:minute",
    summary: "The minute, from 0 to 59.",
    params: &params("_minute"),
    example: "time:minute() | groupBy(_minute)",
    plan: |args| numbered(args, |time| time.minute().into()),
};

pub const SECOND: Function = Function {
    name: "time:second",
    summary: "The second, from 0 to 59.",
    params: &params("_second"),
    example: "time:second() | groupBy(_second)",
    plan: |args| numbered(args, |time| time.second().into()),
};

pub const MILLISECOND: Function = Function {
    name: "time:millisecond",
    summary: "The millisecond, from 0 to 999.",
    params: &params("_millisecond"),
    example: "time:millisecond() | groupBy(_millisecond)",
    plan: |args| numbered(args, |time| time.millisecond()),
};

fn numbered(args: &Args, part: fn(DateTime) -> i16) -> Result<Operation, Error> {
    plan_part(args, part, small_numbers)
}

fn named(args: &Args, names: &[&str], index: fn(DateTime) -> i16) -> Result<Operation, Error> {
    let names = Column::from_options(names.iter().map(Some));
    plan_part(args, index, move |indexes| names.take_or_missing(indexes))
}

fn plan_part(
    args: &Args,
    part: fn(DateTime) -> i16,
    to_column: impl Fn(&[u32]) -> Column + Send + Sync + 'static,
) -> Result<Operation, Error> {
    let field = args.get("field").field()?;
    let zones = ZoneSource::new(args)?;
    assigning(args, move |batch, _| {
        let inputs = [batch.column(&field), zones.column(batch)];
        let [times, zone_names] = &inputs;
        let part_at = |row| {
            let millis = number_at(times, row);
            if millis.is_none() {
                return None;
            }
            let time = Timestamp::from_millisecond(millis.to_f64().floor() as i64).ok()?;
            let zone = zones.at(zone_names, row).ok()?.unwrap_or(TimeZone::UTC);
            u32::try_from(part(zone.to_datetime(time))).ok()
        };
        let parts =
            DistinctRows::of_all(&inputs, batch.len()).map(|row| part_at(row).unwrap_or(NO_ROW));
        Ok(to_column(&parts))
    })
}
