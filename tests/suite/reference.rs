//! Writes `docs/functions.md` from the functions' declarations.

use tailspan::engine::{Function, Param, Presence};
use tailspan::functions::REGISTRY;

use crate::support::in_repository;

const PAGE: &str = "docs/functions.md";
const REWRITE: &str = "REWRITE_DOCS=1 cargo test --test suite reference";

const INTRODUCTION: &str = "\
The names of functions and parameters ignore case. A call may leave out the name of one argument, \
                            which then goes to the parameter marked *unnamed*. Where a list is \
                            expected, one value is a list of one. `x := f(...)` means `f(..., \
                            as=x)`.

The examples are written for a log with the fields `service`, `status`, `ms`, `path`, `user`, \
                            `level`, `msg` and `ip`.";

fn link(function: &Function) -> String {
    format!(
        "[`{}`](#{})",
        function.name,
        function.name.to_lowercase().replace(':', "")
    )
}

fn parameter_row(param: &Param) -> String {
    let default = match param.presence {
        Presence::Required => "required".to_owned(),
        Presence::Optional | Presence::AnyName => String::new(),
        Presence::Default(value) if value.is_empty() || value.contains('\n') => {
            format!("`{value:?}`")
        }
        Presence::Default(value) => format!("`{value}`"),
    };
    let name = format!(
        "`{}`{}",
        param.name,
        if param.unnamed { ", *unnamed*" } else { "" }
    );
    format!(
        "| {} |\n",
        [&name, &default, param.help]
            .map(|cell| cell.replace('|', r"\|"))
            .join(" | ")
    )
}

fn entry(
    Function {
        name,
        summary,
        params,
        example,
        ..
    }: &Function,
) -> String {
    let header = if params.is_empty() {
        ""
    } else {
        "\n| Parameter | Default | Meaning |\n|-|-|-|\n"
    };
    let rows: String = params.iter().map(parameter_row).collect();
    format!("\n## {name}\n\n{summary}\n\n```\n{example}\n```\n{header}{rows}")
}

fn refused() -> String {
    let mut rows = String::new();
    for absent in REGISTRY.lacking {
        let names: Vec<String> = absent
            .names
            .iter()
            .map(|name| format!("`{name}`"))
            .collect();
        rows += &format!("| {} | {} |\n", names.join(", "), absent.note);
    }
    format!(
        "\n## Functions that tailspan lacks\n\n| Function | It is refused because |\n|-|-|\n{rows}"
    )
}

fn page() -> String {
    let index = REGISTRY
        .functions
        .iter()
        .copied()
        .map(link)
        .collect::<Vec<_>>()
        .join(" ");
    let entries: String = REGISTRY.functions.iter().copied().map(entry).collect();
    let note = format!("<!-- Generated from src/engine/functions by: {REWRITE} -->");
    format!(
        "{note}\n\n# Functions\n\n{INTRODUCTION}\n\n{index}\n{entries}{}",
        refused()
    )
}

#[test]
fn the_function_reference_is_current() {
    if std::env::var_os("REWRITE_DOCS").is_some() {
        std::fs::write(in_repository(PAGE), page()).unwrap();
    }
    let is_current =
        std::fs::read_to_string(in_repository(PAGE)).is_ok_and(|written| written == page());
    assert!(is_current, "{PAGE} is out of date; run `{REWRITE}`");
}
