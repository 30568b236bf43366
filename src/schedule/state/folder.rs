//! The state files, and the lock that keeps a second process away from them.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::{Encoded, SavedState};
use crate::schedule::now_ms;
use crate::schedule::problems::{LOSS_LISTED_MS, Problem, ProblemFinder, ProblemKind, Problems};

pub(super) const LATEST: &str = "state";
pub(super) const PREVIOUS: &str = "state.previous";
/// A power cut may take both of the others.
pub(super) const SYNCED: &str = "state.synced";
const UNFINISHED: &str = "state.tmp";
const LOCK: &str = "lock";
const SYNC_EVERY: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
#[error(
    "another tailspan is using the state in {}; stop it, or set another `state_dir`",
    .0.display()
)]
pub struct InUse(PathBuf);

pub struct StateFolder {
    path: Option<PathBuf>,
    lock: Option<File>,
    /// The digest of the state that was last written.
    digest: Option<u64>,
    synced_at: Option<Instant>,
    /// What went wrong when the state was loaded.
    damage: Option<Problem>,
    /// Whether the state that was loaded was written before the machine last started.
    is_from_an_earlier_boot: bool,
    errors: Arc<AtomicU64>,
}

impl StateFolder {
    /// A folder that cannot be written to is no error here: it fails each save, for as long as that
    /// lasts.
    pub fn open(path: Option<&Path>) -> Result<Self, InUse> {
        let mut folder = Self {
            path: path.map(Path::to_owned),
            lock: None,
            digest: None,
            synced_at: None,
            damage: None,
            is_from_an_earlier_boot: false,
            errors: Arc::default(),
        };
        match folder.locked() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                Err(InUse(folder.path.unwrap_or_default()))
            }
            _ => Ok(folder),
        }
    }

    /// Counts the saves that have failed.
    pub fn errors(&self) -> Arc<AtomicU64> {
        Arc::clone(&self.errors)
    }

    fn locked(&mut self) -> io::Result<PathBuf> {
        let path = self
            .path
            .clone()
            .ok_or_else(|| io::Error::other("there is no home folder, so set `state_dir`"))?;
        if self.lock.is_none() || !path.join(LOCK).exists() {
            // The state holds label values and pieces of lines.
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&path)?;
            let lock = create(&path.join(LOCK))?;
            match lock.try_lock() {
                Ok(()) => self.lock = Some(lock),
                Err(TryLockError::WouldBlock) => return Err(ErrorKind::WouldBlock.into()),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(path)
    }

    /// Returns the newest state that can be read.
    pub fn load(&mut self) -> Option<SavedState> {
        let mut faults = Vec::new();
        let mut loaded = None;
        for path in self
            .path
            .iter()
            .flat_map(|folder| [LATEST, PREVIOUS, SYNCED].map(|name| folder.join(name)))
        {
            match fs::read(&path)
                .and_then(|bytes| SavedState::decode(&bytes).map_err(io::Error::other))
            {
                Ok(state) => {
                    self.is_from_an_earlier_boot = is_from_an_earlier_boot(&path);
                    loaded = Some((state, path));
                    break;
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                Err(error) => {
                    faults.push(format!(
                        "cannot use the state in {}: {error}",
                        path.display()
                    ));
                    // Otherwise the next save would make it the previous one.
                    let _ = fs::rename(&path, path.with_added_extension("unreadable"));
                }
            }
        }
        if !faults.is_empty() {
            let effect = match &loaded {
                Some((_, path)) => format!(
                    "the lines since {} was saved are counted again from there",
                    path.display()
                ),
                None => "counters start from 0, and files are read as at a first start".to_owned(),
            };
            let detail = format!(
                "{}; {effect}. Check the disk if this recurs",
                faults.join("; ")
            );
            self.damage =
                Some(Problem::new(ProblemKind::StateLost, detail).until(now_ms() + LOSS_LISTED_MS));
        }
        loaded.map(|(state, _)| state)
    }

    /// Returns whether a later state than the one that was loaded may have been published, and then
    /// lost to damage or a power cut.
    pub fn may_be_out_of_date(&self) -> bool {
        self.damage.is_some() || self.is_from_an_earlier_boot
    }

    /// Does nothing if only the time has changed. A failure is counted, and is a problem until a
    /// save succeeds.
    pub fn save(&mut self, state: &SavedState, problems: &Problems) {
        let mut current: Vec<Problem> = self.damage.iter().cloned().collect();
        if let Err(error) = self.try_save(state) {
            self.errors.fetch_add(1, Ordering::Relaxed);
            let folder = self
                .path
                .as_deref()
                .unwrap_or(Path::new("its folder"))
                .display();
            let detail = format!(
                "cannot save the state in {folder}, so a restart may repeat or reset counts: \
                 {error}. Free some space there, or make it writable"
            );
            current.push(Problem::new(ProblemKind::StateNotSaved, detail));
        }
        problems.set(ProblemFinder::State, current);
    }

    /// Makes the next save reach the disk, changed or not.
    pub fn sync_next(&mut self) {
        self.digest = None;
        self.synced_at = None;
    }

    fn try_save(&mut self, state: &SavedState) -> io::Result<()> {
        let Encoded { bytes, digest } = state.encode().map_err(io::Error::other)?;
        let digest = Some(digest);
        if digest == self.digest {
            return Ok(());
        }
        let folder = self.locked()?;
        let latest = folder.join(LATEST);
        let unfinished = folder.join(UNFINISHED);
        create(&unfinished)?.write_all(&bytes)?;
        if latest.exists() {
            fs::rename(&latest, folder.join(PREVIOUS))?;
        }
        fs::rename(&unfinished, latest)?;
        if self
            .synced_at
            .is_none_or(|then| then.elapsed() >= SYNC_EVERY)
        {
            let mut file = create(&unfinished)?;
            file.write_all(&bytes)?;
            file.sync_all()?;
            fs::rename(&unfinished, folder.join(SYNCED))?;
            File::open(&folder)?.sync_all()?;
            self.synced_at = Some(Instant::now());
        }
        self.digest = digest;
        Ok(())
    }
}

fn create(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path)
}

#[cfg(target_os = "linux")]
fn is_from_an_earlier_boot(path: &Path) -> bool {
    let booted = procfs::boot_time_secs()
        .map(|seconds| std::time::UNIX_EPOCH + Duration::from_secs(seconds));
    let written = fs::metadata(path).and_then(|file| file.modified());
    match (written, booted) {
        (Ok(written), Ok(booted)) => written < booted,
        _ => false,
    }
}

#[cfg(not(target_os = "linux"))]
fn is_from_an_earlier_boot(_: &Path) -> bool {
    false
}
