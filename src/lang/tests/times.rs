use crate::lang::{parse_duration, parse_time_point, parse_time_point_in};

#[test]
fn durations() {
    let check = |text, expected| assert_eq!(parse_duration(text), expected, "{text}");
    check("250ms", Some(250));
    check("5m", Some(300_000));
    check("2 days", Some(172_800_000));
    check("1mon", Some(30 * 86_400_000));
    check("1H", Some(3_600_000));
    for bad in ["", "5", "m", "1M", "1.5h", "-1s", "1h30m", "9999999999999y"] {
        check(bad, None);
    }
}

#[test]
fn time_points() {
    let ms = |time: &str| time.parse::<jiff::Timestamp>().unwrap().as_millisecond();
    let now = ms("2024-05-31T10:20:30.4Z");
    let check =
        |text, expected| assert_eq!(parse_time_point(text, now), Some(ms(expected)), "{text}");
    check("now", "2024-05-31T10:20:30.4Z");
    check("1709632800000", "2024-03-05T10:00:00Z");
    check("2024-03-05T12:00:00+02:00", "2024-03-05T10:00:00Z");
    check("2024-03-05", "2024-03-05T00:00:00Z");
    check("5m", "2024-05-31T10:15:30.4Z");
    check("now-1h", "2024-05-31T09:20:30.4Z");
    check("1d@d+12h", "2024-05-30T12:00:00Z");
    check("now@w", "2024-05-27T00:00:00Z");
    check("@q", "2024-04-01T00:00:00Z");
    check("1y@y", "2023-01-01T00:00:00Z");
    check("3mon@d", "2024-03-02T00:00:00Z");
    check("calendar: 3mon@d", "2024-02-29T00:00:00Z");
    for bad in [
        "",
        "soon",
        "-5m",
        "1d@",
        "1d@x",
        "1d+",
        "é",
        "calendar:99999y",
        "999999999999y",
    ] {
        assert_eq!(parse_time_point(bad, now), None, "{bad}");
    }
}

#[test]
fn time_points_across_a_change_of_the_clocks() {
    let ms = |time: &str| time.parse::<jiff::Timestamp>().unwrap().as_millisecond();
    let oslo = jiff::tz::TimeZone::get("Europe/Oslo").unwrap();
    let check = |text, now, expected| {
        assert_eq!(
            parse_time_point_in(text, ms(now), &oslo),
            Some(ms(expected)),
            "{text}"
        );
    };
    check("@h", "2026-10-25T02:30+01", "2026-10-25T02:00+01");
    check("1h@m", "2026-10-25T02:30+01", "2026-10-25T02:30+02");
    check("1h@m", "2026-03-29T03:30+02", "2026-03-29T01:30+01");
    check("1d", "2026-03-29T12:00+02", "2026-03-28T11:00+01");
    check("1d@d+12h", "2026-03-30T00:30+02", "2026-03-29T12:00+02");
    check(
        "2026-07-01T12:00",
        "2026-03-30T00:30+02",
        "2026-07-01T12:00+02",
    );
}
