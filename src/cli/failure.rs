//! Where the crate's errors end: each becomes a message to print and an exit status.

use std::io;

use crate::config::ConfigError;
use crate::daemon;
use crate::engine::{ErrorKind, RunError};
use crate::server::client::ClientError;

/// Why a command did not finish.
pub enum Failure {
    /// The query, the configuration or the usage is bad. The exit status is 2.
    Invalid(String),
    /// Something failed while running. The exit status is 1.
    Failed(String),
    /// Whoever reads the output has seen enough, which counts as a success.
    PipeClosed,
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<daemon::Error> for Failure {
    fn from(error: daemon::Error) -> Self {
        match error {
            daemon::Error::Invalid(message) => Self::Invalid(message),
            daemon::Error::Failed(message) => Self::Failed(message),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Self::PipeClosed
        } else {
            Self::Failed(format!("cannot write: {error}"))
        }
    }
}

impl From<RunError> for Failure {
    fn from(RunError { kind, message }: RunError) -> Self {
        if kind == ErrorKind::BadQuery {
            Self::Invalid(message)
        } else {
            Self::Failed(message)
        }
    }
}

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        if error.is_users_mistake() {
            Self::Invalid(error.to_string())
        } else {
            Self::Failed(error.to_string())
        }
    }
}
