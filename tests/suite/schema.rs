//! The published JSON Schema, and the page that must cover it.

use std::process::Command;

use serde_json::Value;

use crate::support::in_repository;

const SCHEMA: &str = "docs/tailspan.schema.json";

fn json_schema() -> String {
    String::from_utf8(
        Command::new(env!("CARGO_BIN_EXE_tailspan"))
            .arg("schema")
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap()
}

#[test]
fn the_published_schema_is_current() {
    let is_current = std::fs::read_to_string(in_repository(SCHEMA))
        .is_ok_and(|written| written == json_schema());
    assert!(
        is_current,
        "{SCHEMA} is out of date; run `cargo run -- schema > {SCHEMA}`"
    );
}

/// The keys under `node`, as the page spells them: from the nearest list or from the top.
fn keys(node: &Value, root: &Value, prefix: &str) -> Vec<String> {
    let named = node["$ref"]
        .as_str()
        .and_then(|pointer| root.pointer(&pointer[1..]));
    let choices = ["anyOf", "allOf"]
        .into_iter()
        .filter_map(|word| node[word].as_array())
        .flatten();
    let mut found: Vec<_> = named
        .into_iter()
        .chain(choices)
        .flat_map(|inner| keys(inner, root, prefix))
        .collect();
    found.extend(
        node.get("items")
            .into_iter()
            .flat_map(|item| keys(item, root, "")),
    );
    for (name, value) in node["properties"].as_object().into_iter().flatten() {
        assert!(
            value["description"].is_string(),
            "`{prefix}{name}` has no description"
        );
        let inner = keys(value, root, &format!("{prefix}{name}."));
        found.extend(if inner.is_empty() {
            vec![format!("{prefix}{name}")]
        } else {
            inner
        });
    }
    found
}

#[test]
fn every_key_has_a_description_and_a_row_in_the_manual() {
    let schema: Value = serde_json::from_str(&json_schema()).unwrap();
    let page = std::fs::read_to_string(in_repository("docs/configuration.md")).unwrap();
    let keys = keys(&schema, &schema, "");
    assert!(
        keys.iter().any(|key| key == "otlp.sample.ratio")
            && keys.iter().any(|key| key == "expire_after")
    );
    let missing: Vec<_> = keys
        .iter()
        .filter(|key| !page.contains(&format!("\n| `{key}` |")))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}
