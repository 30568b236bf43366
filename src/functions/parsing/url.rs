//! `parseUrl()` and `parseUri()`, which split a URL but neither validate nor normalise it. Logs are
//! full of URLs that a validating parser refuses, and one that normalises would add a path or drop
//! a port.

use std::borrow::Cow;

use oxiri::{Iri, IriRef};
use percent_encoding::percent_decode_str;

use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::arguments::text_or_empty;
use crate::functions::mapping::text_to_fields;
use crate::functions::{Function, Param};
use crate::lang::Error;

pub const PARSE_URL: Function = Function {
    name: "parseUrl",
    summary: "Sets whichever a URL has of `.scheme`, `.username`, `.password`, `.host`, `.port`, \
              `.path`, `.query` and `.fragment`, with their `%XX` escapes resolved.",
    params: &[
        Param::default("field", "url", "The field that holds the URL.").unnamed(),
        Param::optional(
            "as",
            "What the new fields' names start with. By default, the field's own.",
        ),
    ],
    example: "parseUrl(path, as=url)",
    plan: plan_parse_url,
};

fn plan_parse_url(args: &Args) -> Result<Operation, Error> {
    let prefix = output_prefix(args, "as")?;
    let field = args.get("field").field()?;
    Ok(text_to_fields(field, move |text, fields| {
        for_each_part(text, |part, value| {
            let decoded = percent_decode_str(value).decode_utf8_lossy();
            fields.set(&[&prefix, part].concat(), &decoded);
        })
    }))
}

pub const PARSE_URI: Function = Function {
    name: "parseUri",
    summary: "As `parseUrl()`, but resolves no escapes, and also gives the host as `.hostname`.",
    params: &[
        Param::required("field", "The field that holds the URI.").unnamed(),
        Param::optional(
            "prefix",
            "What the new fields' names start with. By default, the field's own.",
        ),
        Param::optional(
            "defaultBase",
            "Put before a value that has no scheme, such as `\"http://\"`.",
        ),
    ],
    example: r#"parseUri(ip, prefix=peer, defaultBase="http://")"#,
    plan: plan_parse_uri,
};

fn plan_parse_uri(args: &Args) -> Result<Operation, Error> {
    let prefix = output_prefix(args, "prefix")?;
    let base = text_or_empty(args.chosen("defaultBase"))?.to_owned();
    let field = args.get("field").field()?;
    Ok(text_to_fields(field, move |text, fields| {
        for_each_part(&with_base(&base, text), |part, value| {
            fields.set(&[&prefix, part].concat(), value);
            if part == "host" {
                fields.set(&[&prefix, "hostname"].concat(), value);
            }
        })
    }))
}

/// Puts `base` before a URI that has no scheme.
fn with_base<'t>(base: &str, mut text: &'t str) -> Cow<'t, str> {
    if base.is_empty() || scheme(&IriRef::parse_unchecked(text)).is_some() {
        return text.into();
    }
    if base.ends_with("//") {
        text = text.strip_prefix("//").unwrap_or(text);
    }
    [base, text].concat().into()
}

/// Reads and declares the start of the new fields' names, with its dot.
fn output_prefix(args: &Args, parameter: &str) -> Result<String, Error> {
    let name = args
        .chosen(parameter)
        .unwrap_or_else(|| args.get("field"))
        .setting()?;
    let prefix = if name.is_empty() || name.ends_with('.') {
        name.to_owned()
    } else {
        format!("{name}.")
    };
    args.planner.writes(FieldSet::starting_with(&prefix));
    Ok(prefix)
}

/// Returns the scheme, unless it only looks like one, as in `example.com:8080/x` and `10.0.0.1:x`.
fn scheme<'a>(url: &'a IriRef<&str>) -> Option<&'a str> {
    let is_port = url.authority().is_none() && url.path().split('/').next()?.parse::<u16>().is_ok();
    url.scheme()
        .filter(|scheme| !is_port && Iri::parse(format!("{scheme}:")).is_ok())
}

/// Calls `found` with the name and the text of each part that is not empty.
fn for_each_part(text: &str, mut found: impl FnMut(&str, &str)) {
    let url = IriRef::parse_unchecked(text);
    let scheme = scheme(&url);
    let mut authority = url.authority().unwrap_or_default();
    let mut path = url.path();
    if scheme.is_none() && url.scheme().is_some() {
        // The parser took the start of the path for a scheme.
        authority = "";
        path = text.split(['?', '#']).next().unwrap_or_default();
    }
    let (user, server) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (username, password) = user.split_once(':').unwrap_or((user, ""));
    let (host, port) = match server.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => (host, port),
        _ => (server, ""),
    };
    let parts = [
        ("scheme", scheme.unwrap_or_default()),
        ("username", username),
        ("password", password),
        ("host", host),
        ("port", port),
        ("path", path),
        ("query", url.query().unwrap_or_default()),
        ("fragment", url.fragment().unwrap_or_default()),
    ];
    for (name, value) in parts {
        if !value.is_empty() {
            found(name, value);
        }
    }
}
