//! LogScale's functions that tailspan does not have, and why.

const LACKING: &[(&str, &str)] = &[
    (
        "array:append array:contains array:dedup array:drop array:eval array:exists array:filter array:length \
         array:reduceAll array:regex array:rename array:sort base64Decode base64Encode bitfield:extractFlags cidr \
         coalesce concat concatArray crypto:md5 crypto:sha1 crypto:sha256 default defineTable dropEvent duration \
         end eventSize explain:asTable findTimestamp format formatDuration formatTime getField hash if in join \
         json:prettyPrint kvParse length lower lowercase match math:abs math:ceil math:exp math:floor math:log \
         math:log10 math:log2 math:mod math:pow math:sqrt now objectArray:eval objectArray:exists parseCsv \
         parseFixedWidth parseHexString parseInt parseJson parseTimestamp parseUri parseUrl parseXml readFile \
         replace round sample selfJoin selfJoinFilter setField setTimeInterval shannonEntropy split splitString \
         start stripAnsiCodes subnet text:contains text:endsWith text:length text:positionOf text:startsWith \
         text:substring time:dayOfMonth time:dayOfWeek time:dayOfWeekName time:dayOfYear time:hour time:millisecond \
         time:minute time:month time:monthName time:second time:weekOfYear time:year tokenHash unit:convert upper \
         urlDecode urlEncode wildcard window writeJson",
        "it is not implemented yet",
    ),
    ("asn ioc:lookup ipLocation", "it needs CrowdStrike's databases"),
    ("rdns reverseDns", "it would send addresses from the logs to a DNS server"),
    ("sankey worldMap geohash geography:distance", "it serves LogScale's map and flow widgets"),
    ("communityId correlate hashMatch hashRewrite parseCEF parseLEEF", "it is specific to security work"),
    ("beta:param beta:repeating copyEvent eventInternals", "it depends on the insides of LogScale's service"),
];

/// Each name, with the reason.
pub fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    LACKING.iter().flat_map(|&(names, reason)| names.split(' ').map(move |name| (name, reason)))
}
