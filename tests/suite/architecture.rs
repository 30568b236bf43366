//! Holds the code to the order of the modules in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::in_repository;

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
}

fn rust_files(path: PathBuf) -> Vec<PathBuf> {
    match path.is_dir() {
        true => entries(&path).flat_map(rust_files).collect(),
        false => Vec::from_iter(
            path.extension()
                .is_some_and(|extension| extension == "rs")
                .then_some(path),
        ),
    }
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let (page, src) = (
        fs::read_to_string(in_repository("docs/architecture.md")).unwrap(),
        in_repository("src"),
    );
    let order: Vec<_> = page
        .lines()
        .filter_map(|line| Some(line.strip_prefix("| `src/")?.split_once('`')?.0))
        .collect();
    for folder in entries(&src).filter(|path| path.is_dir()) {
        let place = order.iter().position(|module| folder.ends_with(module));
        let below = &order[place.unwrap_or_else(|| panic!("the page lacks {folder:?}")) + 1..];
        for file in rust_files(folder) {
            let code = fs::read_to_string(&file).unwrap();
            assert!(
                !code.contains("use crate::{"),
                "{file:?}: give each module its own `use`"
            );
            let used = below
                .iter()
                .find(|module| code.contains(&format!("crate::{module}")));
            assert_eq!(used, None, "in {file:?}");
        }
    }
}
