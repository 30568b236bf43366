//! Functions that tailspan does not have, and what to tell a user who calls one.

use crate::engine::Absent;

/// LogScale's functions that are left out, each with the reason.
pub const LACKING: &[Absent] = &[
    Absent {
        names: &["asn", "ioc:lookup", "ipLocation"],
        note: "it needs CrowdStrike's databases",
    },
    Absent {
        names: &["rdns", "reverseDns"],
        note: "it would send addresses from the logs to a DNS server",
    },
    Absent {
        names: &["sankey", "worldMap", "geohash", "geography:distance"],
        note: "it serves LogScale's map and flow widgets",
    },
    Absent {
        names: &[
            "communityId",
            "correlate",
            "hashMatch",
            "hashRewrite",
            "parseCEF",
            "parseLEEF",
        ],
        note: "it is specific to security work",
    },
    Absent {
        names: &[
            "beta:param",
            "beta:repeating",
            "copyEvent",
            "eventInternals",
        ],
        note: "it depends on the insides of LogScale's service",
    },
];

/// Other languages' functions, each with what to write instead.
pub const FOREIGN: &[Absent] = &[
    Absent {
        names: &["median", "quantile", "p50", "p90", "p95", "p99"],
        note: "`percentile(FIELD, percentiles=[50, 99])`",
    },
    Absent {
        names: &["mean", "average"],
        note: "`avg(FIELD)`",
    },
    Absent {
        names: &["dc", "distinct", "uniq"],
        note: "`groupBy(FIELD)`, or `count(FIELD, distinct=true)`",
    },
    Absent {
        names: &["where", "filter"],
        note: "a filter by itself, such as `status >= 500`, or `test(a > b)`",
    },
    Absent {
        names: &["limit", "take"],
        note: "`head(N)` or `tail(N)`",
    },
];
