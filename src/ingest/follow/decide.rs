//! The states of a tracked file, and the one function that says what to do in each. It makes no
//! system call, and does not know whether the daemon has just started: a restart is only a long
//! time between two looks.
//!
//! ```text
//!            +-> Duplicate --(its original is lost)--+
//!            |                                       v
//! Unknown ---+-> Closed <-> Open -> Missing -> Closed, in the copy
//!            |     ^                   |
//!            |     +-> Excluded        +-> Gone
//!            +-> Ignored, Broken
//! ```

use std::time::Duration;

use super::bookmark::Serial;
use super::limits::{
    COPY_GRACE, DELETED_GRACE, LONGEST_COPY, MID_WRITE_WAIT, REMEMBERED_FOR, RENAMED_GRACE,
    UNFINISHED_ARCHIVE_WAIT, UNFINISHED_LINE_WAIT,
};
use crate::ingest::Loss;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileState {
    /// It is not yet known whose lines it holds.
    Unknown(Discovery),
    /// It is followed, and has a descriptor.
    Open,
    /// It is followed by its name, and opened when it has more to read.
    Closed,
    /// It repeats the text of another, and may have to stand in for that.
    Duplicate { of: Serial, discovery: Discovery },
    /// Its lines are not wanted. It is remembered so that neither it nor its archive is taken for
    /// new lines.
    Ignored,
    /// It is an archive whose lines have been counted as lost.
    Broken,
    /// Edited globs leave it out. It is remembered in case the edit is undone.
    Excluded,
    /// Its file no longer holds its text, and a copy is being sought.
    Missing { loss: Loss, was_sought: bool },
    /// No copy was found. It is remembered in case an archive of it appears.
    Gone,
}

/// How a file came to be found, which says whether its lines are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Discovery {
    /// The globs matched it at the source's first start. Its lines are wanted from this offset on.
    AtFirstStart { offset: u64 },
    /// The globs have matched it since.
    Matched,
    /// It appeared beside a log as the log was rotated, so it may be a generation that came and
    /// went between two looks.
    Rotation,
    /// It lies beside a log, and is of use only as a copy of other text.
    Neighbour,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Whereabouts {
    #[default]
    Matched,
    /// It exists under a name that the globs do not match.
    Renamed,
    /// It is still at its path, which the globs no longer match.
    LeftOut,
    /// It has no name, but is still open.
    Deleted,
    /// Its folder cannot be listed at present.
    Hidden,
    /// It is not open, and was not found.
    Nowhere,
}

impl Whereabouts {
    pub fn can_be_reopened(self) -> bool {
        matches!(self, Self::Matched | Self::Renamed)
    }

    pub fn has_no_name(self) -> bool {
        matches!(self, Self::Deleted | Self::Nowhere)
    }
}

/// What a look inside an [unknown](State::Unknown) file showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Finding {
    /// It is empty, cannot be opened or waits its turn.
    #[default]
    Nothing,
    /// It is an archive that has yet to be unpacked to its end.
    Unmeasured,
    /// Its text is not that of any other file.
    Distinct,
    CopyOf(Serial),
    /// It is an archive that ends early, or that cannot be unpacked at all.
    Damaged {
        may_be_unfinished: bool,
        has_lines: bool,
        stands_for: Predecessor,
    },
}

/// A file of the same log that has just gone, and that an archive which cannot be read is
/// presumably made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Predecessor {
    None,
    /// It was read to its end after its writer had left it.
    Finished(Serial),
    /// More may have been written to it than was read.
    Unfinished(Serial),
}

/// What has become of the text that a duplicate repeats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum OriginalText {
    #[default]
    InItsFile,
    Leaving,
    Forgotten,
}

/// All that the decision about one file depends on, besides its state.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Facts {
    pub whereabouts: Whereabouts,
    pub is_archive: bool,
    /// Whether its name is that of a numbered or dated rotation.
    pub is_numbered: bool,
    /// Whether its size or time is not what it was when its text was last checked.
    pub has_changed: bool,
    /// Whether that check showed other text than was read.
    pub is_replaced: bool,
    pub is_unreadable: bool,
    pub has_unread: bool,
    /// Whether some of what was read is not an event yet.
    pub holds_text: bool,
    /// Whether its writer has plainly not finished that text.
    pub is_mid_write: bool,
    /// The time since it last changed or moved.
    pub quiet: Duration,
    /// The time since it was found.
    pub age: Duration,
    /// Whether it may be opened.
    pub has_room: bool,
    /// The number of descriptors that would be left if every file with lines had one.
    pub spare_descriptors: isize,
    /// Whether deleted files hold more disk space than they may, or files that are gone more
    /// memory.
    pub is_over_limit: bool,
    pub finding: Finding,
    pub original: OriginalText,
    /// Whether an archive that may hold its text is still being measured.
    pub is_held_up: bool,
    /// A duplicate that can stand in for it.
    pub copy: Option<Serial>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Wait,
    /// It gets a turn at being read.
    Read,
    /// Its last line is given out without a newline.
    EndLine,
    /// Its lines are read from this offset on.
    Follow {
        offset: u64,
    },
    Open,
    /// It lets go of its descriptor, and keeps what it holds.
    Close,
    /// It gives out what it holds, and is closed.
    Finish,
    Become(FileState),
    Ignore,
    /// Its text is no longer in its file. Whatever the file holds now is a new, unknown one.
    Replace,
    MoveTo(Serial),
    /// What was not read is counted as lost.
    WriteOff(Loss),
    /// The damaged part of an archive is counted as lost, and any whole lines before that are read.
    Salvage {
        reads_lines: bool,
    },
    Forget,
}

pub(super) fn decide(state: FileState, facts: &Facts) -> Action {
    match state {
        FileState::Unknown(discovery) => unknown(discovery, facts),
        FileState::Open => open(facts),
        FileState::Closed => closed(facts),
        FileState::Duplicate { discovery, .. } => duplicate(discovery, facts),
        FileState::Ignored => match facts.whereabouts {
            Whereabouts::Nowhere => remembered(facts),
            _ if facts.is_replaced => Action::Replace,
            _ => Action::Wait,
        },
        FileState::Broken => match facts.whereabouts {
            Whereabouts::Nowhere => Action::Forget,
            _ if facts.has_changed => Action::Become(FileState::Unknown(Discovery::Rotation)),
            _ => Action::Wait,
        },
        FileState::Excluded => match facts.whereabouts {
            Whereabouts::Matched => Action::Become(FileState::Closed),
            Whereabouts::Nowhere => Action::Forget,
            _ => Action::Wait,
        },
        FileState::Missing { .. } | FileState::Gone if facts.is_held_up => Action::Wait,
        // A file that was moved out of sight may be moved back.
        FileState::Missing { loss, was_sought } => match facts.copy {
            _ if facts.whereabouts.can_be_reopened() => Action::Become(FileState::Closed),
            _ if !was_sought => Action::Wait,
            Some(copy) => Action::MoveTo(copy),
            None => Action::WriteOff(loss),
        },
        FileState::Gone => match facts.copy {
            _ if facts.whereabouts.can_be_reopened() => Action::Become(FileState::Closed),
            Some(copy) => Action::MoveTo(copy),
            None => remembered(facts),
        },
    }
}

fn unknown(discovery: Discovery, facts: &Facts) -> Action {
    let is_wanted = discovery != Discovery::Neighbour;
    match facts.whereabouts {
        Whereabouts::Nowhere if is_wanted && facts.has_unread => {
            return Action::WriteOff(Loss::Unreadable);
        }
        Whereabouts::Nowhere | Whereabouts::LeftOut => return Action::Forget,
        _ => {}
    }
    match facts.finding {
        Finding::Nothing if facts.whereabouts == Whereabouts::Deleted => Action::Forget,
        Finding::Nothing | Finding::Unmeasured => Action::Wait,
        Finding::CopyOf(of) => Action::Become(FileState::Duplicate { of, discovery }),
        Finding::Distinct => match discovery {
            Discovery::AtFirstStart { offset } => Action::Follow { offset },
            Discovery::Matched | Discovery::Rotation => Action::Follow { offset: 0 },
            Discovery::Neighbour => Action::Ignore,
        },
        Finding::Damaged {
            may_be_unfinished: true,
            ..
        } if facts.quiet < UNFINISHED_ARCHIVE_WAIT => Action::Wait,
        Finding::Damaged {
            has_lines: true, ..
        } if is_wanted => Action::Salvage { reads_lines: true },
        Finding::Damaged { stands_for, .. } => match stands_for {
            Predecessor::Finished(_) => Action::Ignore,
            Predecessor::None if !is_wanted => Action::Ignore,
            Predecessor::None | Predecessor::Unfinished(_) => {
                Action::Salvage { reads_lines: false }
            }
        },
    }
}

fn open(facts: &Facts) -> Action {
    let grace = match facts.whereabouts {
        Whereabouts::Deleted => DELETED_GRACE,
        Whereabouts::Renamed => RENAMED_GRACE,
        _ => Duration::MAX,
    };
    let line_wait = if facts.is_mid_write {
        MID_WRITE_WAIT
    } else {
        UNFINISHED_LINE_WAIT
    };
    if facts.is_replaced {
        Action::Replace
    } else if facts.whereabouts == Whereabouts::LeftOut {
        Action::Become(FileState::Excluded)
    } else if facts.whereabouts == Whereabouts::Deleted && facts.is_over_limit {
        Action::Become(FileState::Missing {
            loss: Loss::Deleted,
            was_sought: false,
        })
    } else if facts.is_unreadable {
        // A fresh descriptor may work where this one has gone stale. If the file is gone, closing
        // it shows that.
        Action::Close
    } else if facts.has_unread || facts.has_changed {
        Action::Read
    } else if facts.is_archive || facts.quiet >= grace {
        Action::Finish
    } else if facts.spare_descriptors < 0
        && facts.whereabouts.can_be_reopened()
        && !facts.holds_text
    {
        Action::Close
    } else if facts.holds_text && facts.quiet >= line_wait {
        Action::EndLine
    } else {
        Action::Wait
    }
}

fn closed(facts: &Facts) -> Action {
    // A live log is kept open while descriptors last, so that it is polled and a deletion loses
    // nothing.
    let is_live = facts.whereabouts == Whereabouts::Matched && !facts.is_archive;
    let wants_descriptor =
        facts.has_unread || facts.holds_text || is_live && facts.spare_descriptors > 0;
    match facts.whereabouts {
        Whereabouts::Nowhere => {
            let loss = if facts.is_unreadable {
                Loss::Unreadable
            } else {
                Loss::Deleted
            };
            Action::Become(FileState::Missing {
                loss,
                was_sought: false,
            })
        }
        Whereabouts::LeftOut => Action::Become(FileState::Excluded),
        Whereabouts::Hidden => Action::Wait,
        _ if facts.is_replaced => Action::Replace,
        _ if wants_descriptor && facts.has_room && !facts.is_unreadable => Action::Open,
        _ => Action::Wait,
    }
}

fn duplicate(discovery: Discovery, facts: &Facts) -> Action {
    if facts.whereabouts == Whereabouts::Nowhere {
        return Action::Forget;
    }
    if facts.has_changed {
        return Action::Become(FileState::Unknown(discovery));
    }
    // Two logs may begin alike. A copy for rotation is soon followed by its original's truncation.
    let may_be_a_log = discovery == Discovery::Matched && !facts.is_archive && !facts.is_numbered;
    let has_waited = facts.quiet >= COPY_GRACE || facts.age >= LONGEST_COPY;
    match facts.original {
        OriginalText::Forgotten => Action::Ignore,
        OriginalText::InItsFile if may_be_a_log && has_waited => Action::Follow { offset: 0 },
        OriginalText::InItsFile | OriginalText::Leaving => Action::Wait,
    }
}

fn remembered(facts: &Facts) -> Action {
    if facts.is_over_limit || facts.quiet >= REMEMBERED_FOR {
        Action::Forget
    } else {
        Action::Wait
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_written_off_only_after_a_search_has_found_no_copy() {
        let nowhere = Facts {
            whereabouts: Whereabouts::Nowhere,
            has_unread: true,
            ..Facts::default()
        };
        let missing = |was_sought| FileState::Missing {
            loss: Loss::Deleted,
            was_sought,
        };
        assert_eq!(
            decide(FileState::Closed, &nowhere),
            Action::Become(missing(false))
        );
        assert_eq!(decide(missing(false), &nowhere), Action::Wait);
        assert_eq!(
            decide(
                missing(true),
                &Facts {
                    copy: Some(7),
                    ..nowhere
                }
            ),
            Action::MoveTo(7)
        );
        assert_eq!(
            decide(missing(true), &nowhere),
            Action::WriteOff(Loss::Deleted)
        );
    }

    #[test]
    fn a_file_in_a_folder_that_cannot_be_listed_is_not_given_up() {
        let hidden = Facts {
            whereabouts: Whereabouts::Hidden,
            quiet: REMEMBERED_FOR,
            ..Facts::default()
        };
        for state in [
            FileState::Open,
            FileState::Closed,
            FileState::Ignored,
            FileState::Unknown(Discovery::Matched),
        ] {
            assert_eq!(decide(state, &hidden), Action::Wait, "{state:?}");
        }
    }

    #[test]
    fn an_archive_that_cannot_be_read_is_a_loss_unless_its_lines_are_known_to_have_been_read() {
        let broken = |stands_for| Facts {
            finding: Finding::Damaged {
                may_be_unfinished: false,
                has_lines: false,
                stands_for,
            },
            ..Facts::default()
        };
        let lost = Action::Salvage { reads_lines: false };
        for (discovery, stands_for, expected) in [
            (
                Discovery::Rotation,
                Predecessor::Finished(1),
                Action::Ignore,
            ),
            (Discovery::Rotation, Predecessor::None, lost),
            (Discovery::Neighbour, Predecessor::Unfinished(1), lost),
            (Discovery::Neighbour, Predecessor::None, Action::Ignore),
        ] {
            assert_eq!(
                decide(FileState::Unknown(discovery), &broken(stands_for)),
                expected,
                "{stands_for:?}"
            );
        }
    }
}
