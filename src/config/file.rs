//! Reads a configuration, or a file that one names.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::ConfigError;

const MAX_FILE_BYTES: u64 = 4 << 20;

/// Reads a file that is no larger than a configuration may be.
pub fn read_text(path: &Path) -> Result<String, ConfigError> {
    let bytes = read_bytes(path)?;
    io::read_to_string(&*bytes).map_err(|cause| unreadable(path, cause))
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, ConfigError> {
    read_bounded(path).map_err(|cause| unreadable(path, cause))
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let length = File::open(path)?
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if length as u64 > MAX_FILE_BYTES {
        Err(io::ErrorKind::FileTooLarge.into())
    } else {
        Ok(bytes)
    }
}

fn unreadable(path: &Path, cause: io::Error) -> ConfigError {
    ConfigError::Unreadable {
        path: path.into(),
        cause,
    }
}
