//! A made-up run for the tests of the views.

use super::*;

/// A literal in the query, which must not leave the pod when the run is ad hoc.
pub const LITERAL: &str = "hunter2";

pub fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn text(masked: &str) -> QueryText {
    QueryText {
        written: masked.replace('?', LITERAL),
        masked: masked.into(),
    }
}

fn step(
    id: usize,
    kind: &'static str,
    masked: &str,
    [events_in, events_out]: [u64; 2],
    work: u64,
) -> StepProfile {
    let counts = StepCounts {
        events_in,
        events_out,
        bytes: events_in * 4,
        time: ms(work),
    };
    StepProfile {
        id,
        kind: kind.into(),
        role: StepRole::Filter,
        text: text(masked),
        counts,
    }
}

/// Makes a run with a subquery, then a segment on two workers, then one on a single worker.
pub fn run(name: Option<&str>) -> Run {
    let segment = |interval, steps| SegmentProfile {
        interval,
        steps,
        ..SegmentProfile::default()
    };
    let inner = segment(
        ms(10)..ms(20),
        vec![step(1, "filter", "event = ?", [500, 20], 10)],
    );
    let subquery = SubqueryProfile {
        label: text("table: ?"),
        interval: ms(10)..ms(20),
        pipeline: PipelineProfile {
            segments: vec![inner],
            ..PipelineProfile::default()
        },
        ..SubqueryProfile::default()
    };
    let parallel = vec![
        step(1, "filter", "password = ?", [1_250_000, 300], 100),
        step(2, "groupBy", "groupBy(service)", [300, 2], 20),
    ];
    let pipeline = PipelineProfile {
        subqueries: vec![subquery],
        stages: None,
        prefilters: Prefilters {
            bytes_searched: 1 << 20,
            skipped: SkippedBytes {
                tag: 3 << 20,
                ..SkippedBytes::default()
            },
            time: ms(4),
        },
        segments: vec![
            SegmentProfile {
                scan: ms(10),
                merge: ms(6),
                ..segment(ms(20)..ms(90), parallel)
            },
            SegmentProfile {
                output: ms(2),
                ..segment(ms(90)..ms(100), vec![step(3, "sort", "sort()", [2, 2], 8)])
            },
        ],
    };
    Run {
        name: name.map(str::to_owned),
        started: SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000),
        duration: ms(100),
        outcome: Outcome::Ok,
        profile: Profile {
            query: text("password = ? | groupBy(service) | sort()"),
            start: Some(1_799_999_700_000),
            end: Some(1_800_000_000_000),
            planning: ms(5)..ms(10),
            pipeline,
            events_reused: 7,
            warnings: vec!["sort kept its first 200 rows".into()],
            ..Profile::default()
        },
    }
}
