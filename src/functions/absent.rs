//! Functions that tailspan does not have, and what to tell a user who calls one.

use crate::engine::AbsentFunctions;

/// LogScale's functions that are left out, each with the reason.
pub const LACKING: &[AbsentFunctions] = &[
    AbsentFunctions {
        names: &["asn", "ioc:lookup", "ipLocation"],
        note: "it needs CrowdStrike's databases",
    },
    AbsentFunctions {
        names: &["rdns", "reverseDns"],
        note: "it would send addresses from the logs to a DNS server",
    },
    AbsentFunctions {
        names: &["sankey", "worldMap", "geohash", "geography:distance"],
        note: "it serves LogScale's map and flow widgets",
    },
    AbsentFunctions {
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
    AbsentFunctions {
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
pub const FOREIGN: &[AbsentFunctions] = &[
    AbsentFunctions {
        names: &["median", "quantile", "p50", "p90", "p95", "p99"],
        note: "`percentile(FIELD, percentiles=[50, 99])`",
    },
    AbsentFunctions {
        names: &["mean", "average"],
        note: "`avg(FIELD)`",
    },
    AbsentFunctions {
        names: &["dc", "distinct", "uniq"],
        note: "`groupBy(FIELD)`, or `count(FIELD, distinct=true)`",
    },
    AbsentFunctions {
        names: &["where", "filter"],
        note: "a filter by itself, such as `status >= 500`, or `test(a > b)`",
    },
    AbsentFunctions {
        names: &["limit", "take"],
        note: "`head(N)` or `tail(N)`",
    },
];
