use std::io::Write;
use std::sync::Arc;

use super::{Rig, Watch};
use crate::ingest::Framing;

const EDITS: [fn(&mut Watch); 2] = [
    |watch| watch.exclude.push("other.log".into()),
    |watch| {
        watch.framing = Arc::new(Framing {
            max_line: 100,
            ..Framing::default()
        })
    },
];

#[test]
fn an_edited_watch_finishes_files_that_could_not_be_found_again() {
    let removals: [fn(&Rig); 3] = [
        |rig| rig.delete("a.log"),
        |rig| rig.rename("a.log", "old/a.log"),
        |rig| rig.rename("a.log", "a.log.1"),
    ];
    for (edit, remove) in EDITS
        .into_iter()
        .flat_map(|edit| removals.map(|remove| (edit, remove)))
    {
        let mut rig = Rig::new("a.log");
        rig.append("old/other.log", "");
        let mut writer = rig.append("a.log", "1\nhal");
        rig.check("1\n");
        writer.write_all(b"f\n").unwrap();
        remove(&rig);
        rig.append("a.log", "new\n");
        rig.reload(edit);
        writer.write_all(b"late\n").unwrap();
        rig.check("half\nlate\nnew\n");
        assert_eq!(rig.stats().lost_bytes, Default::default());
    }
}

#[test]
fn an_open_file_takes_the_new_framing() {
    let mut rig = Rig::new("a.log");
    rig.append("a.log", "first\n");
    rig.check("first\n");
    rig.reload(|watch| {
        watch.framing = Arc::new(Framing {
            max_line: 3,
            ..Framing::default()
        })
    });
    rig.append("a.log", "second\n");
    rig.check("sec\n");
}

#[test]
fn a_file_that_is_excluded_and_let_in_again_repeats_nothing() {
    for descriptors in [1, 500] {
        let mut rig = Rig::new("*.log");
        rig.descriptors = descriptors;
        rig.reload(|_| {});
        for name in ["a", "b"] {
            rig.append(&format!("{name}.log"), format!("{name}\n"));
            rig.check(&format!("{name}\n"));
        }
        rig.reload(|watch| watch.exclude.push("a.log".into()));
        rig.append("a.log", "more\n");
        rig.check("");
        assert_eq!((rig.stats().files, rig.stats().lag_bytes), (1, 0));
        rig.reload(|watch| watch.exclude.clear());
        rig.check("more\n");
    }
}
