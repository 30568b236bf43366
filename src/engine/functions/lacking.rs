//! Functions that tailspan does not have: LogScale's, with the reason, and other languages', with
//! what to write.

const LACKING: &[(&str, &str)] = &[
    (
        "asn ioc:lookup ipLocation",
        "it needs CrowdStrike's databases",
    ),
    (
        "rdns reverseDns",
        "it would send addresses from the logs to a DNS server",
    ),
    (
        "sankey worldMap geohash geography:distance",
        "it serves LogScale's map and flow widgets",
    ),
    (
        "communityId correlate hashMatch hashRewrite parseCEF parseLEEF",
        "it is specific to security work",
    ),
    (
        "beta:param beta:repeating copyEvent eventInternals",
        "it depends on the insides of LogScale's service",
    ),
];

const FOREIGN: &[(&str, &str)] = &[
    (
        "median quantile p50 p90 p95 p99",
        "`percentile(FIELD, percentiles=[50, 99])`",
    ),
    ("mean average", "`avg(FIELD)`"),
    (
        "dc distinct uniq",
        "`groupBy(FIELD)`, or `count(FIELD, distinct=true)`",
    ),
    (
        "where filter",
        "a filter by itself, such as `status >= 500`, or `test(a > b)`",
    ),
    ("limit take", "`head(N)` or `tail(N)`"),
];

/// What to write in place of another language's function.
pub(super) fn equivalent(name: &str) -> Option<&'static str> {
    let is_it = |names: &str| {
        names
            .split(' ')
            .any(|known| known.eq_ignore_ascii_case(name))
    };
    FOREIGN
        .iter()
        .find(|(names, _)| is_it(names))
        .map(|&(_, equivalent)| equivalent)
}

/// Each name, with the reason.
pub fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    LACKING
        .iter()
        .flat_map(|&(names, reason)| names.split(' ').map(move |name| (name, reason)))
}
