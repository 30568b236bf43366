//! Any text parses, or gives an error that can be shown.
#![no_main]

use std::collections::BTreeMap;

use tailspan::lang;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match lang::parse(text, &BTreeMap::new()) {
        Ok(query) => drop(query.masked(query.pipeline.span, &[])),
        Err(error) => drop(error.render(text, "query")),
    }
});
