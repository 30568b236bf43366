//! Reads the `start` and `end` of an ad hoc query.

use crate::engine::Interval;
use crate::lang::parse_time_point;

#[derive(Debug, thiserror::Error)]
pub enum IntervalError {
    #[error(
        "`{key}` is not a time: give epoch milliseconds, RFC 3339, `now`, or how long ago, such as \
         `5m`"
    )]
    NotATime { key: &'static str },
    #[error("`start` is later than `end`")]
    Backwards,
}

pub fn parse_interval(
    start: Option<&str>,
    end: Option<&str>,
    now: i64,
) -> Result<Interval, IntervalError> {
    let start = parse_bound("start", start, now)?;
    let end = parse_bound("end", end, now)?;
    if let (Some(start), Some(end)) = (start, end)
        && start > end
    {
        return Err(IntervalError::Backwards);
    }
    Ok(Interval { start, end })
}

fn parse_bound(
    key: &'static str,
    text: Option<&str>,
    now: i64,
) -> Result<Option<i64>, IntervalError> {
    let Some(text) = text else { return Ok(None) };
    match parse_time_point(text, now) {
        Some(time) => Ok(Some(time)),
        None => Err(IntervalError::NotATime { key }),
    }
}
