//! The web page's files, which are part of the binary.

use hyper::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY};

use super::reply::{Reply, ok, with_headers};

/// The page runs only its own files, talks only to this listener, and cannot turn a string into
/// markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors \
                      'none'; require-trusted-types-for 'script'";

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!($name))),*] };
}

/// The name and the content of each file.
const FILES: &[(&str, &str)] = embed![
    "api.js",
    "base.css",
    "chart.js",
    "compare.js",
    "completion.js",
    "dom.js",
    "editor.css",
    "editor.js",
    "format.js",
    "highlight.js",
    "icon.svg",
    "index.html",
    "main.js",
    "plan.js",
    "profile.js",
    "range.js",
    "route.js",
    "rows.js",
    "run.js",
    "scheduled.js",
    "search.js",
    "slices.js",
    "sources.js",
    "suggestions.js",
    "token.js",
    "views.css",
    "waterfall.js",
    "widgets.js",
];

pub fn file(path: &str) -> Option<Reply> {
    let wanted = if path == "/" {
        "index.html"
    } else {
        path.strip_prefix("/page/")?
    };
    let (name, content) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let content_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    Some(with_headers(
        ok(content_type, *content),
        [
            (CONTENT_SECURITY_POLICY, POLICY),
            (REFERRER_POLICY, "no-referrer"),
        ],
    ))
}
