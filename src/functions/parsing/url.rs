//! URLs, split but neither validated nor normalised. Logs are full of URLs that a validating parser
//! refuses, and one that normalises would add a path or drop a port.

use std::borrow::Cow;

use oxiri::{Iri, IriRef};
use percent_encoding::percent_decode_str;

use crate::engine::fields::FieldSet;
use crate::engine::plan::{Arg, Args};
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
    plan: |args| {
        let prefix = prefix(args, "as")?;
        Ok(text_to_fields(
            args.get("field").field()?,
            move |text, fields| {
                split(text, |part, value| {
                    fields.set(
                        &[&prefix, part].concat(),
                        &percent_decode_str(value).decode_utf8_lossy(),
                    );
                })
            },
        ))
    },
};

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
    plan: |args| {
        let prefix = prefix(args, "prefix")?;
        let base = args
            .chosen("defaultBase")
            .map_or(Ok(""), Arg::text)?
            .to_owned();
        Ok(text_to_fields(
            args.get("field").field()?,
            move |text, fields| {
                let whole: Cow<str> =
                    match base.is_empty() || scheme(&IriRef::parse_unchecked(text)).is_some() {
                        true => text.into(),
                        false => [
                            &base,
                            text.strip_prefix("//")
                                .filter(|_| base.ends_with("//"))
                                .unwrap_or(text),
                        ]
                        .concat()
                        .into(),
                    };
                split(&whole, |part, value| {
                    fields.set(&[&prefix, part].concat(), value);
                    if part == "host" {
                        fields.set(&[&prefix, "hostname"].concat(), value);
                    }
                })
            },
        ))
    },
};

/// With its dot.
fn prefix(args: &Args, parameter: &str) -> Result<String, Error> {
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

/// `None` where what looks like a scheme is none, as in `example.com:8080/x` and `10.0.0.1:x`.
fn scheme<'a>(url: &'a IriRef<&str>) -> Option<&'a str> {
    let is_port = url.authority().is_none() && url.path().split('/').next()?.parse::<u16>().is_ok();
    url.scheme()
        .filter(|scheme| !is_port && Iri::parse(format!("{scheme}:")).is_ok())
}

/// Calls `found` with the name and the text of each part that is not empty.
fn split(text: &str, mut found: impl FnMut(&str, &str)) {
    let url = IriRef::parse_unchecked(text);
    let [authority, query, fragment] =
        [url.authority(), url.query(), url.fragment()].map(Option::unwrap_or_default);
    let (scheme, authority, path) = match scheme(&url) {
        None if url.scheme().is_some() => {
            ("", "", text.split(['?', '#']).next().unwrap_or_default())
        }
        scheme => (scheme.unwrap_or_default(), authority, url.path()),
    };
    let (user, server) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (username, password) = user.split_once(':').unwrap_or((user, ""));
    let port = server
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
    let (host, port) = port.unwrap_or((server, ""));
    let names = [
        "scheme", "username", "password", "host", "port", "path", "query", "fragment",
    ];
    for (name, value) in names.into_iter().zip([
        scheme, username, password, host, port, path, query, fragment,
    ]) {
        if !value.is_empty() {
            found(name, value);
        }
    }
}
