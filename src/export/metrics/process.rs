//! The standard `process_*` metrics, which the `prometheus` crate offers only on Linux.

use prometheus::proto::MetricFamily;

pub struct ProcessMetrics {
    #[cfg(target_os = "linux")]
    collector: prometheus::process_collector::ProcessCollector,
}

impl ProcessMetrics {
    pub fn new() -> Self {
        Self {
            #[cfg(target_os = "linux")]
            collector: prometheus::process_collector::ProcessCollector::for_self(),
        }
    }

    #[cfg(target_os = "linux")]
    pub fn families(&self) -> Vec<MetricFamily> {
        let mut families = prometheus::core::Collector::collect(&self.collector);
        // The crate rounds CPU time down to whole seconds, which a sidecar can take minutes to use.
        if let Some(cpu) = families
            .iter_mut()
            .find(|family| family.name() == "process_cpu_seconds_total")
            && let Some(metric) = cpu.mut_metric().first_mut()
            && let Ok(stat) = procfs::process::Process::myself().and_then(|process| process.stat())
        {
            let seconds = (stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64;
            metric.set_counter(super::family::counter(seconds));
        }
        families
    }

    #[cfg(not(target_os = "linux"))]
    pub fn families(&self) -> Vec<MetricFamily> {
        Vec::new()
    }
}
