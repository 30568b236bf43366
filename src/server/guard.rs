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

use super::reply::Problem;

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

    pub fn check_site(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let host = text(headers, HOST).unwrap_or_default();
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
        if !text(headers, ORIGIN).is_none_or(is_ours) {
            return forbidden("the Origin header must match the Host header");
        }
        Ok(())
    }

    pub fn check_token(&self, headers: &HeaderMap) -> Result<(), Problem> {
        match &self.token {
            None if self.on_loopback => Ok(()),
            None => forbidden("an API that is not on loopback needs a token"),
            Some(token)
                if text(headers, AUTHORIZATION).is_some_and(|header| bears(header, token)) =>
            {
                Ok(())
            }
            Some(_) => Err(Problem::new(
                StatusCode::UNAUTHORIZED,
                "the bearer token is missing or wrong",
            )
            .with(WWW_AUTHENTICATE, "Bearer")),
        }
    }
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

fn forbidden(detail: &str) -> Result<(), Problem> {
    Err(Problem::new(StatusCode::FORBIDDEN, detail))
}

/// Counts IPv4's loopback when it is written as IPv6.
pub fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

fn names_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(is_loopback)
    })
}

fn bears(authorization: &str, token: &str) -> bool {
    authorization
        .split_once(' ')
        .is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case("bearer")
                && given.trim_start().as_bytes().ct_eq(token.as_bytes()).into()
        })
}
