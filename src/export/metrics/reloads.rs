//! The state of the configuration.

use prometheus::proto::MetricFamily;

use super::family::FamilyBuilder;

#[derive(Default)]
pub struct Reloads {
    pub is_invalid: bool,
    pub ok: u64,
    pub errors: u64,
}

impl Reloads {
    pub fn families(&self) -> [MetricFamily; 2] {
        let outcomes = [("ok", self.ok), ("error", self.errors)];
        let outcomes = outcomes.map(|(outcome, count)| ([("outcome", outcome)], count as f64));
        [
            FamilyBuilder::own(
                "config_valid",
                "1 while the configuration file is valid.",
                [([], f64::from(!self.is_invalid))],
            ),
            FamilyBuilder::own(
                "config_reloads_total",
                "Times that the configuration was read again, by outcome.",
                outcomes,
            ),
        ]
    }
}
