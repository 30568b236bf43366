//! Decides who may read the logs.
//!
//! A web page in the user's browser can reach a loopback port. `Origin` gives it away, unless its
//! site's name was made to resolve to loopback, and then `Host` does. No port is required of
//! `Host`: `kubectl port-forward` picks any.

use std::net::IpAddr;

use hyper::StatusCode;
use hyper::header::{AUTHORIZATION, HOST, HeaderMap, HeaderName, ORIGIN, WWW_AUTHENTICATE};
use hyper::http::uri::Authority;
use subtle::ConstantTimeEq;

use super::reply::ErrorReply;

pub struct Guard {
    on_loopback: bool,
    token: Option<String>,
}

impl Guard {
    pub fn new(listening_on: IpAddr, token: Option<String>) -> Self {
        Self {
            on_loopback: is_loopback(listening_on),
            token,
        }
    }

    pub fn check_site(&self, headers: &HeaderMap) -> Result<(), ErrorReply> {
        let host = header_text(headers, HOST).unwrap_or_default();
        // Off loopback the daemon has names that it cannot know, and the token stands in for this
        // check.
        if self.on_loopback && !names_loopback(host) {
            return forbidden("the Host header must be localhost or a loopback address");
        }
        let is_ours = |origin: &str| {
            origin
                .split_once("://")
                .is_some_and(|(_, site)| site.eq_ignore_ascii_case(host))
        };
        if !header_text(headers, ORIGIN).is_none_or(is_ours) {
            return forbidden("the Origin header must match the Host header");
        }
        Ok(())
    }

    pub fn check_token(&self, headers: &HeaderMap) -> Result<(), ErrorReply> {
        let Some(token) = &self.token else {
            if self.on_loopback {
                return Ok(());
            }
            return forbidden("an API that is not on loopback needs a token");
        };
        let authorization = header_text(headers, AUTHORIZATION);
        if authorization.is_some_and(|header| has_bearer_token(header, token)) {
            return Ok(());
        }
        let error = ErrorReply::new(
            StatusCode::UNAUTHORIZED,
            "the bearer token is missing or wrong",
        );
        Err(error.with_header(WWW_AUTHENTICATE, "Bearer"))
    }
}

/// Returns a header's value, which counts as empty if it is not ASCII.
fn header_text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

fn forbidden(detail: &str) -> Result<(), ErrorReply> {
    Err(ErrorReply::new(StatusCode::FORBIDDEN, detail))
}

/// Returns whether an address is loopback, even if it is IPv4's written as IPv6.
pub fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

fn names_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(is_loopback)
    })
}

fn has_bearer_token(authorization: &str, token: &str) -> bool {
    let Some((scheme, given)) = authorization.split_once(' ') else {
        return false;
    };
    scheme.eq_ignore_ascii_case("bearer")
        && given.trim_start().as_bytes().ct_eq(token.as_bytes()).into()
}
