//! What every function's declaration must meet.

use serde_json::json;
use tailspan::functions::REGISTRY;
use tailspan::ingest::Format;

use crate::support::{Log, NOW, Setting, assert_no_faults};

/// The log that the examples are written for: the last ten minutes of a small web service.
fn sample_log() -> Vec<String> {
    let line = |number: usize| {
        let (status, level, msg) = match number % 7 {
            0 => (500, "error", "upstream failed: timeout after 250 ms"),
            3 => (404, "warn", "no such item id=17 retry=false"),
            _ => (200, "info", "request served"),
        };
        let (service, path) = [
            ("api", "/api/items?page=2"),
            ("auth", "/api/login"),
            ("web", "/index.html"),
        ][number % 3];
        let user = ["ada", "Bob", "cyd", "dee"][number % 4];
        json!({
            "@timestamp": NOW - 600_000 + 10_000 * number as i64, "service": service, "status": status,
            "ms": number * 37 % 900, "path": path, "user": user, "level": level, "msg": msg,
            "ip": format!("10.0.{}.{}", number % 2, number % 9),
        })
        .to_string()
    };
    (0..60).map(line).collect()
}

#[test]
fn every_example_calls_its_function_and_runs() {
    let logs = [Setting::OPEN, Setting::SEALED]
        .map(|setting| Log::new(&sample_log(), Format::Auto, setting));
    assert_no_faults(REGISTRY.functions.iter().filter_map(|function| {
        if !function.example.contains(&format!("{}(", function.name)) {
            return Some(format!("{}: its example does not call it", function.name));
        }
        let failure = logs
            .iter()
            .find_map(|log| log.run(function.example).err())?;
        Some(format!("{}: {failure:?}", function.example))
    }));
}

#[test]
fn functions_are_listed_once_in_alphabetical_order() {
    let pairs = REGISTRY
        .functions
        .windows(2)
        .filter(|pair| pair[0].name.to_lowercase() >= pair[1].name.to_lowercase());
    assert_no_faults(pairs.map(|pair| format!("{} is before {}", pair[0].name, pair[1].name)));
}
