//! What every function's declaration must meet.

use tailspan::engine::Function;
use tailspan::functions::REGISTRY;
use tailspan::ingest::Format;

use crate::support::{Failure, Log, Row, Setting, assert_no_faults};

/// The log that the examples are written for: the last minutes of a small web service.
pub const SAMPLE_LOG: [&str; 6] = [
    r#"{"@timestamp":"2025-12-31T23:54:10.250Z","service":"api","status":200,"ms":120,"path":"/api/items?q=red+hat%21","user":"ada","level":"info","msg":"request served","ip":"10.0.0.1"}"#,
    r#"{"@timestamp":"2025-12-31T23:54:40.000Z","service":"auth","status":500,"ms":870,"path":"/api/login","user":"Bob","level":"error","msg":"upstream failed: timeout after 250 ms","ip":"10.0.1.7"}"#,
    r#"{"@timestamp":"2025-12-31T23:55:05.500Z","service":"api","status":404,"ms":45,"path":"/api/items/17","user":"ada","level":"warn","msg":"no such item id=17 retry=false","ip":"10.0.0.1"}"#,
    r#"{"@timestamp":"2025-12-31T23:56:20.000Z","service":"web","status":200,"ms":8,"path":"/index.html","level":"info","msg":"request served","ip":"10.0.2.20"}"#,
    r#"{"@timestamp":"2025-12-31T23:57:30.000Z","service":"auth","status":200,"ms":310,"path":"/api/login","user":"Bob","level":"info","msg":"request served","ip":"10.0.1.7"}"#,
    r#"{"@timestamp":"2025-12-31T23:58:45.000Z","service":"api","status":503,"ms":1500,"path":"/api/orders","user":"cyd","level":"error","msg":"upstream failed: timeout after 1000 ms","ip":"10.0.0.9"}"#,
];

/// The field of `explain:asTable()` that is measured, and so differs from run to run.
const MEASURED_FIELD: &str = "timeMs";

pub fn run_on_sample(query: &str, setting: Setting) -> Result<Vec<Row>, Failure> {
    let mut rows = Log::new(&SAMPLE_LOG, Format::Auto, setting)
        .run(query)?
        .rows;
    for row in &mut rows {
        row.remove(MEASURED_FIELD);
    }
    Ok(rows)
}

/// Describes what is wrong with an example. The reference's test compares the rows that it gives.
fn fault_in_example(function: &Function) -> Option<String> {
    if !function.example.contains(&format!("{}(", function.name)) {
        return Some("it does not call the function".to_owned());
    }
    let rows = match run_on_sample(function.example, Setting::OPEN) {
        Ok(rows) => rows,
        Err(failure) => return Some(format!("{failure:?}")),
    };
    if rows.iter().all(Row::is_empty) {
        return Some("it gives nothing".to_owned());
    }
    match run_on_sample(function.example, Setting::SEALED) {
        Ok(sealed) if sealed == rows => None,
        sealed => Some(format!(
            "it gives {rows:?}, but on a sealed block {sealed:?}"
        )),
    }
}

#[test]
fn every_example_calls_its_function_and_gives_rows() {
    assert_no_faults(REGISTRY.functions.iter().filter_map(|function| {
        let fault = fault_in_example(function)?;
        Some(format!("the example of {}: {fault}", function.name))
    }));
}

#[test]
fn functions_are_listed_once_in_alphabetical_order() {
    let mut faults = Vec::new();
    for [first, second] in REGISTRY.functions.array_windows() {
        if first.name.to_lowercase() >= second.name.to_lowercase() {
            faults.push(format!("{} is before {}", first.name, second.name));
        }
    }
    assert_no_faults(faults);
}
