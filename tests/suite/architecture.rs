//! Holds the code to the order of the modules and layers in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

use regex_automata::meta::Regex;

use crate::support::in_repository;

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
}

fn rust_files(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() {
        entries(&path).flat_map(rust_files).collect()
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        vec![path]
    } else {
        Vec::new()
    }
}

fn page() -> String {
    fs::read_to_string(in_repository("docs/architecture.md")).unwrap()
}

/// Returns a file's code without its comments and its unit tests, which may use any module.
fn product_code(file: &Path) -> String {
    let code = fs::read_to_string(file).unwrap();
    let before_tests = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines = before_tests
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    lines.collect::<Vec<_>>().join("\n")
}

/// Returns the words of whatever follows `prefix` in a path: a name, or a list in braces.
fn words_after(prefix: &str, code: &str) -> Vec<String> {
    let path = Regex::new(&format!(r"(?:^|[^:\w]){prefix}(\w+|\{{[^;]*;)")).unwrap();
    let mut words = Vec::new();
    for captures in path.captures_iter(code) {
        let rest = &code[captures.get_group(1).unwrap()];
        let is_border = |character: char| !character.is_alphanumeric() && character != '_';
        words.extend(rest.split(is_border).map(str::to_owned));
    }
    words
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let page = page();
    let order: Vec<&str> = page
        .lines()
        .filter_map(|line| Some(line.strip_prefix("| `src/")?.split_once('`')?.0))
        .collect();
    for folder in entries(&in_repository("src")).filter(|path| path.is_dir()) {
        let Some(place) = order.iter().position(|module| folder.ends_with(module)) else {
            panic!("the page lacks {folder:?}");
        };
        for file in rust_files(folder) {
            let used = words_after("crate::", &fs::read_to_string(&file).unwrap());
            for below in &order[place + 1..] {
                assert!(!used.contains(&below.to_string()), "{file:?} uses {below}");
            }
        }
    }
}

#[test]
fn a_layer_of_the_store_imports_only_from_those_before_it() {
    assert_layers_hold("store");
}

#[test]
fn a_layer_of_the_engine_imports_only_from_those_before_it() {
    assert_layers_hold("engine");
}

fn assert_layers_hold(module: &str) {
    let page = page();
    let start = format!("| `{module}` |");
    let row = page.lines().find_map(|line| line.strip_prefix(&start));
    let layers: Vec<&str> = row.unwrap().split('`').skip(1).step_by(2).collect();
    assert!(layers.len() > 1, "the page gives no layers of {module}");

    let folder = in_repository("src").join(module);
    let root = product_code(&folder.join("mod.rs"));
    for file in rust_files(folder.clone()) {
        let inside = file.strip_prefix(&folder).unwrap().with_extension("");
        let mut path: Vec<&str> = inside.iter().map(|part| part.to_str().unwrap()).collect();
        path.pop_if(|last| *last == "mod");
        if path.is_empty() || path.contains(&"tests") {
            continue;
        }
        let code = product_code(&file);
        let mut used = words_after(&format!("crate::{module}::"), &code);
        used.extend(words_after(&"super::".repeat(path.len()), &code));

        // What is not listed comes before all layers.
        let place = layers.iter().position(|layer| *layer == path[0]);
        for later in &layers[place.map_or(0, |place| place + 1)..] {
            // A name that the module's root exports is a way into its layer too.
            let mut names = words_after(&format!("(?:self::)?{later}::"), &root);
            names.retain(|name| !name.is_empty());
            names.push(later.to_string());
            for name in names {
                assert!(!used.contains(&name), "{file:?} uses {name}, of {later}");
            }
        }
    }
}
