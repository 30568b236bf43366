//! The trace exporter, which a reload may replace.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::Error;
use crate::export::traces::{Exporter, OtlpOptions, Settings};

/// How long the last traces may take to leave.
pub const FLUSH_TIME: Duration = Duration::from_secs(5);

/// `None` unless `options` or the `OTEL_*` variables give an endpoint.
pub fn start_exporter(options: &OtlpOptions) -> Result<Option<Exporter>, Error> {
    let settings = Settings::resolve(options, &|name| std::env::var(name).ok())
        .map_err(|error| Error::Invalid(error.to_string()))?;
    settings
        .map(Exporter::start)
        .transpose()
        .map_err(|error| Error::Invalid(error.to_string()))
}

pub struct Tracer(Mutex<(OtlpOptions, Option<Arc<Exporter>>)>);

impl Tracer {
    pub fn start(options: &OtlpOptions) -> Result<Self, Error> {
        Ok(Self(Mutex::new((
            options.clone(),
            start_exporter(options)?.map(Arc::new),
        ))))
    }

    pub fn exporter(&self) -> Option<Arc<Exporter>> {
        self.0.lock().1.clone()
    }

    /// On an error, the old exporter stays.
    pub fn change_to(&self, options: &OtlpOptions) -> Result<(), Error> {
        if self.0.lock().0 != *options {
            let other = Self::start(options)?;
            std::mem::swap(&mut *self.0.lock(), &mut other.0.lock());
            other.flush();
        }
        Ok(())
    }

    pub fn flush(&self) {
        self.exporter()
            .inspect(|exporter| exporter.shutdown(FLUSH_TIME));
    }
}
