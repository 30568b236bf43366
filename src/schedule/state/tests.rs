use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use super::folder::{LATEST, PREVIOUS, SYNCED};
use super::{MAGIC, Positions, State, StateFolder, Unreadable};

fn state(number: u64) -> State {
    let taken_at = SystemTime::UNIX_EPOCH + Duration::from_secs(number);
    State { positions: Positions { taken_at, bookmarks: Vec::new() }, values: Vec::new() }
}

fn number(state: Option<State>) -> Option<u64> {
    Some(state?.positions.taken_at.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs())
}

#[test]
fn any_changed_or_missing_byte_shows() {
    let bytes = state(1).encode().unwrap();
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        assert!([&changed, &bytes[..at]].iter().all(|bytes| State::decode(bytes).err() == Some(Unreadable::Damaged)));
    }
    let newer = [MAGIC, &9_u32.to_le_bytes()].concat();
    let newer = [&newer[..], &crc32fast::hash(&newer).to_le_bytes()].concat();
    assert_eq!(State::decode(&newer).err(), Some(Unreadable::Version(9)));
}

#[test]
fn each_damaged_file_falls_back_to_an_earlier_one() {
    let root = tempfile::tempdir().unwrap();
    let folder = StateFolder::open(Some(root.path())).unwrap();
    let files = [(LATEST, 3), (PREVIOUS, 2), (SYNCED, 1)];
    files.iter().for_each(|&(name, n)| std::fs::write(root.path().join(name), state(n).encode().unwrap()).unwrap());
    for (name, expected) in files {
        assert_eq!(number(folder.load()), Some(expected));
        std::fs::write(root.path().join(name), "").unwrap();
    }
    assert_eq!(number(folder.load()), None);
}

#[test]
fn a_failed_save_is_tried_again_and_an_unchanged_state_is_not_written() {
    let root = tempfile::tempdir().unwrap();
    let obstacle = root.path().join("state");
    std::fs::write(&obstacle, "").unwrap();
    let mut folder = StateFolder::open(Some(&obstacle)).unwrap();
    folder.save(&state(1));
    std::fs::remove_file(&obstacle).unwrap();
    folder.save(&state(2));
    folder.save(&state(3));
    assert_eq!((folder.errors().load(Ordering::Relaxed), number(folder.load())), (1, Some(2)));
}
