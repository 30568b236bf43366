//! Finds the files that globs match, listing only the folders that could hold one.

use std::collections::{BTreeMap, HashSet};
use std::fs::{DirEntry, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::BadPattern;

/// What a pattern has between two slashes.
enum Part {
    Literal(PathBuf),
    Glob(GlobMatcher),
    /// `**`. It does not follow links, which could lead in a circle.
    AnyFolders,
}

pub(super) struct Finder {
    /// Each as it was written, and in parts.
    patterns: Vec<(String, Vec<Part>)>,
    exclude: Vec<GlobMatcher>,
}

#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<(PathBuf, Metadata)>,
    /// Where a new match could appear.
    pub folders: HashSet<PathBuf>,
    pub obstacles: Obstacles,
}

/// What stood in the way of a search.
#[derive(Default)]
pub(super) struct Obstacles {
    /// The globs that match nothing and the links that lead nowhere, each with since when in epoch
    /// milliseconds.
    pub unmatched: BTreeMap<String, i64>,
    pub dangling: BTreeMap<PathBuf, i64>,
    /// The folders that cannot be listed and the matches that cannot be reached, each with what the
    /// system said.
    pub unlisted: BTreeMap<PathBuf, String>,
    pub unreachable: BTreeMap<PathBuf, String>,
}

impl Obstacles {
    /// Dates those that are new, and leaves the others as old as they were.
    pub fn succeeding(mut self, earlier: &Obstacles, now: i64) -> Self {
        for (glob, since) in &mut self.unmatched {
            *since = earlier.unmatched.get(glob).copied().unwrap_or(now);
        }
        for (link, since) in &mut self.dangling {
            *since = earlier.dangling.get(link).copied().unwrap_or(now);
        }
        self
    }

    /// Whether `path` may exist although it was not found.
    pub fn hides(&self, path: &Path) -> bool {
        self.unlisted
            .keys()
            .chain(self.unreachable.keys())
            .any(|obstacle| path.starts_with(obstacle))
    }

    fn len(&self) -> usize {
        self.dangling.len() + self.unlisted.len() + self.unreachable.len()
    }
}

fn matcher(glob: &str, pattern: &str) -> Result<GlobMatcher, BadPattern> {
    let glob = GlobBuilder::new(glob).literal_separator(true).build();
    let glob = glob.map_err(|error| BadPattern {
        pattern: pattern.to_owned(),
        reason: error.kind().to_string(),
    })?;
    Ok(glob.compile_matcher())
}

fn parts(pattern: &str) -> Result<Vec<Part>, BadPattern> {
    let mut parts = Vec::new();
    for part in Path::new(pattern).iter().filter_map(|part| part.to_str()) {
        parts.push(match part {
            "**" => Part::AnyFolders,
            _ if part.contains(['*', '?', '[', '{', '\\']) => Part::Glob(matcher(part, pattern)?),
            _ => Part::Literal(part.into()),
        });
    }
    if let Some(Part::AnyFolders) = parts.last() {
        parts.push(Part::Glob(matcher("*", pattern)?));
    }
    Ok(parts)
}

impl Finder {
    pub fn new(paths: &[String], exclude: &[String]) -> Result<Finder, BadPattern> {
        let anywhere = |glob: &String| {
            if glob.starts_with('/') {
                glob.clone()
            } else {
                format!("**/{glob}")
            }
        };
        Ok(Finder {
            patterns: paths
                .iter()
                .map(|pattern| Ok((pattern.clone(), parts(pattern)?)))
                .collect::<Result<_, _>>()?,
            exclude: exclude
                .iter()
                .map(|glob| matcher(&anywhere(glob), glob))
                .collect::<Result<_, _>>()?,
        })
    }

    pub fn find(&self) -> Found {
        let mut found = Found::default();
        for (pattern, parts) in &self.patterns {
            let before = found.files.len() + found.obstacles.len();
            self.descend(PathBuf::new(), parts, &mut found);
            if found.files.len() + found.obstacles.len() == before {
                found.obstacles.unmatched.insert(pattern.clone(), 0);
            }
        }
        found
    }

    fn descend(&self, path: PathBuf, parts: &[Part], found: &mut Found) {
        match parts {
            [] if self.exclude.iter().any(|glob| glob.is_match(&path)) => {}
            [] => found.add(path),
            [Part::Literal(name), rest @ ..] => {
                if rest.is_empty() {
                    found.folders.insert(folder(&path).to_owned());
                }
                self.descend(path.join(name), rest, found);
            }
            [Part::Glob(glob), rest @ ..] => {
                for name in found
                    .list(&path)
                    .iter()
                    .map(DirEntry::file_name)
                    .filter(|name| glob.is_match(name))
                {
                    self.descend(path.join(name), rest, found);
                }
            }
            [Part::AnyFolders, rest @ ..] => {
                for entry in found
                    .list(&path)
                    .iter()
                    .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                {
                    self.descend(path.join(entry.file_name()), parts, found);
                }
                self.descend(path, rest, found);
            }
        }
    }
}

fn folder(path: &Path) -> &Path {
    if path.as_os_str().is_empty() {
        Path::new(".")
    } else {
        path
    }
}

impl Found {
    fn add(&mut self, path: PathBuf) {
        match path.metadata() {
            // Opening anything but a regular file, such as a pipe, could block.
            Ok(metadata) if metadata.is_file() => self.files.push((path, metadata)),
            Ok(_) => {}
            Err(error) if !is_absent(&error) => {
                _ = self.obstacles.unreachable.insert(path, error.to_string())
            }
            Err(_) if path.is_symlink() => _ = self.obstacles.dangling.insert(path, 0),
            Err(_) => {}
        }
    }

    fn list(&mut self, path: &Path) -> Vec<DirEntry> {
        let path = folder(path).to_owned();
        match path.read_dir().and_then(Iterator::collect) {
            Ok(entries) => {
                self.folders.insert(path);
                return entries;
            }
            Err(error) if !is_absent(&error) => {
                _ = self.obstacles.unlisted.insert(path, error.to_string())
            }
            Err(error) if error.kind() == ErrorKind::NotFound && path.is_symlink() => {
                self.obstacles.dangling.insert(path, 0);
            }
            Err(_) => {}
        }
        Vec::new()
    }
}

/// A path that does not exist yet is no failure.
fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
