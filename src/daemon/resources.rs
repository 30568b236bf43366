//! All that can keep the daemon from starting, settled before any line is read.

use std::net::SocketAddr;

use super::tracer::Tracer;
use super::{Error, failed, plan_queries};
use crate::config::Config;
use crate::schedule::ScheduledQuery;
use crate::schedule::state::StateFolder;
use crate::server::Listener;

/// A configuration with its queries planned, and what it needs of the system. The metrics' port is
/// bound apart from these, since a standby holds that until the last moment.
pub struct StartupResources {
    pub config: Config,
    pub queries: Vec<ScheduledQuery>,
    pub token: Option<String>,
    pub tracer: Tracer,
    pub api: Listener,
    pub folder: StateFolder,
}

impl StartupResources {
    pub fn new(config: Config) -> Result<Self, Error> {
        Ok(Self {
            queries: plan_queries(&config)?,
            token: config.read_token()?,
            api: Listener::bind("api.listen", config.api_listen).map_err(failed)?,
            folder: StateFolder::open(config.state_dir.as_deref()).map_err(failed)?,
            tracer: Tracer::start(&config.otlp)?,
            config,
        })
    }
}

pub fn bind_metrics(address: SocketAddr) -> Result<Listener, Error> {
    Listener::bind("metrics.listen", address).map_err(failed)
}
