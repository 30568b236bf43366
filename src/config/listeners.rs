//! `metrics` and `api`: where tailspan listens.

use std::net::{Ipv4Addr, SocketAddr};

use schemars::JsonSchema;
use serde::Deserialize;

use super::document::Scalar;
use super::schema;
use super::values::{self, Checked, ValueReader};
use crate::server::is_loopback;

const METRICS_PORT: u16 = 9464;
const API_PORT: u16 = 9465;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Metrics")]
pub struct RawMetrics {
    /// By default `127.0.0.1:9464`.
    #[schemars(with = "Option<schema::Address>")]
    listen: Option<Scalar>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Api")]
pub struct RawApi {
    /// By default `127.0.0.1:9465`. Any address but loopback needs `token_file`.
    #[schemars(with = "Option<schema::Address>")]
    listen: Option<Scalar>,
    /// A file that holds the bearer token.
    pub token_file: Option<Scalar>,
    /// Gives LogScale's clients an aggregate even if it is known to be short. By default `false`.
    #[schemars(with = "Option<schema::Flag>")]
    pub allow_partial: Option<Scalar>,
}

pub struct ListenAddresses {
    pub metrics: SocketAddr,
    pub api: SocketAddr,
}

pub fn addresses(
    metrics: &RawMetrics,
    api: &RawApi,
    reader: &ValueReader,
) -> Checked<ListenAddresses> {
    let address = |listen, default_port| -> Checked<SocketAddr> {
        let given = reader.optional(listen, values::address)?;
        Ok(given.unwrap_or((Ipv4Addr::LOCALHOST, default_port).into()))
    };
    let metrics_address = address(&metrics.listen, METRICS_PORT)?;
    let api_address = address(&api.listen, API_PORT)?;
    match api.listen.as_ref().or(metrics.listen.as_ref()) {
        Some(listen) if !is_loopback(api_address.ip()) && api.token_file.is_none() => Err(listen
            .error("the API serves log content, so an address other than loopback needs a token")
            .with_help(
                "set `api.token_file`, or listen on 127.0.0.1 and use `kubectl port-forward`",
            )),
        Some(listen) if api_address == metrics_address && api_address.port() != 0 => {
            Err(listen.error("`metrics` and `api` cannot share a port"))
        }
        _ => Ok(ListenAddresses {
            metrics: metrics_address,
            api: api_address,
        }),
    }
}
