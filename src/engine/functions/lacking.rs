//! LogScale's functions that tailspan does not have, and why.

const LACKING: &[(&str, &str)] = &[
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
