//! What a source tells of itself: its totals, the lines that it lacks, and what is wrong.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::Source;
use crate::ingest::follow::WatchStats;
use crate::ingest::follow::bookmark::Serial;
use crate::ingest::follow::content::Damage;
use crate::ingest::follow::decide::{Discovery, State, Whereabouts};
use crate::ingest::follow::names::logs_rotated_to;
use crate::ingest::follow::tracked::{TrackedFile, epoch_ms, now_ms};
use crate::ingest::{Cause, FileGap, Loss};

/// A log's path leads nowhere for a moment while it is rotated, and that is no fault.
const PASSING_MS: i64 = 2000;

/// For each file that had unread lines at a mark, the offset at which those end.
pub(in crate::ingest::follow) type Goals = HashMap<Serial, u64>;

/// Something that keeps lines from being read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// This glob matches no file.
    NoMatch(String),
    DanglingLink(PathBuf),
    /// A file or folder, and what the system said.
    Unreadable(PathBuf, String),
    /// An archive whose lines were counted as lost, and why if that is still known.
    BrokenArchive(PathBuf, Option<String>),
    /// The latest loss, and when it was noticed in epoch milliseconds.
    Lost(Arc<str>, Loss, i64),
}

/// Whether its unread bytes are lines that will be read.
fn is_awaited(file: &TrackedFile) -> bool {
    match file.record.state {
        State::Open | State::Closed | State::Missing { .. } => true,
        State::Unknown(Discovery::Neighbour) => false,
        // One that has been examined, and has shown no text, has no lines to wait for.
        State::Unknown(_) => file.has_changed() || file.damage.is_some(),
        State::Duplicate { discovery, .. } => {
            discovery == Discovery::Matched
                && !file.is_archive
                && logs_rotated_to(&file.record.location).is_empty()
        }
        State::Ignored | State::Broken | State::Excluded | State::Gone => false,
    }
}

fn lag(file: &TrackedFile) -> u64 {
    match file.record.state {
        _ if !is_awaited(file) => 0,
        State::Unknown(Discovery::AtFirstStart { offset }) => file.unread().saturating_sub(offset),
        _ => file.unread(),
    }
}

impl Source {
    pub fn stats(&self) -> WatchStats {
        let is_followed = |file: &&TrackedFile| {
            let is_live = file.whereabouts == Whereabouts::Matched
                && !file.is_archive
                && file.failure.is_none();
            file.record.state == State::Open
                || is_live && matches!(file.record.state, State::Closed | State::Unknown(_))
        };
        let files = self.files.values().filter(is_followed).count();
        WatchStats {
            files,
            lag_bytes: self.files.values().map(lag).sum(),
            ..self.counts
        }
    }

    pub(in crate::ingest::follow) fn goals(&self) -> Goals {
        // The length of an archive's text is not known until it has been examined.
        let end = |file: &TrackedFile| match file.record.state {
            State::Unknown(_) if file.is_archive => u64::MAX,
            _ => file.record.position.offset + file.unread(),
        };
        self.files
            .values()
            .filter(|file| lag(file) > 0)
            .map(|file| (file.record.serial, end(file)))
            .collect()
    }

    /// The files that have not reached their goals, apart from those that [`Self::gaps`] names.
    pub(in crate::ingest::follow) fn short_of(
        &self,
        goals: &Goals,
    ) -> impl Iterator<Item = &Arc<str>> {
        goals.iter().filter_map(|(serial, &goal)| {
            let file = self.files.get(serial)?;
            let is_short =
                lag(file) > 0 && file.record.position.offset < goal && file.failure.is_none();
            is_short.then_some(&file.record.path)
        })
    }

    /// The lines that were not read, and those that cannot be at present.
    pub fn gaps(&self) -> Vec<FileGap> {
        let mut gaps: Vec<FileGap> = self.unread.iter().cloned().collect();
        for file in self.files.values().filter(|file| is_awaited(file)) {
            let path = Some(&file.record.path);
            if file.whereabouts == Whereabouts::Hidden && file.content.is_none() {
                gaps.push(FileGap::ongoing(
                    path,
                    Cause::Unreadable("its folder cannot be listed".to_owned()),
                ));
            } else if let Some((error, since)) = &file.failure
                && (lag(file) > 0 || file.has_changed() && file.stat.len > 0)
            {
                // A file that is no longer written to has no lines from after its last write.
                let until = file.stat.modified.map_or(i64::MAX, epoch_ms).max(*since);
                gaps.push(FileGap::until(
                    until,
                    path,
                    Cause::Unreadable(error.clone()),
                ));
            }
        }
        for (path, error) in &self.obstacles.unreachable {
            gaps.push(FileGap::ongoing(
                Some(&path.to_string_lossy().into()),
                Cause::Unreadable(error.clone()),
            ));
        }
        gaps
    }

    pub fn faults(&self) -> Vec<Fault> {
        let obstacles = &self.obstacles;
        let has_lasted = |since: &i64| now_ms() - since >= PASSING_MS;
        let mut faults = Vec::new();
        for (glob, _) in obstacles
            .unmatched
            .iter()
            .filter(|(_, since)| has_lasted(since))
        {
            faults.push(Fault::NoMatch(glob.clone()));
        }
        for (link, _) in obstacles
            .dangling
            .iter()
            .filter(|(_, since)| has_lasted(since))
        {
            faults.push(Fault::DanglingLink(link.clone()));
        }
        for (path, error) in obstacles.unlisted.iter().chain(&obstacles.unreachable) {
            faults.push(Fault::Unreadable(path.clone(), error.clone()));
        }
        for file in self.files.values() {
            let location = || file.record.location.clone();
            match (&file.failure, &file.damage) {
                (Some((error, _)), _) if is_awaited(file) => {
                    faults.push(Fault::Unreadable(location(), error.clone()))
                }
                (_, Some(Damage::Broken(error))) if file.record.state == State::Broken => {
                    faults.push(Fault::BrokenArchive(location(), Some(error.clone())));
                }
                _ if file.record.state == State::Broken => {
                    faults.push(Fault::BrokenArchive(location(), None))
                }
                _ => {}
            }
        }
        faults.extend(
            self.last_loss
                .clone()
                .map(|(path, loss, at)| Fault::Lost(path, loss, at)),
        );
        faults
    }
}
