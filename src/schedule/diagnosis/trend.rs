//! Tells when something that events usually had has stopped, as after a change of the log's format.

/// It must have been seen this often, and must since have been missed where it would have been seen
/// this often.
const MIN_SEEN: u64 = 20;
const MIN_MISSED: f64 = 100.0;
/// A stack trace or a dump is many lines without it, but they pass quickly.
const MIN_ABSENCE_MS: i64 = 3000;
/// Something that fewer than half of the events have is usual only once it has turned up in nearly
/// all of this many looks. A burst of errors then does not make their fields usual.
const STEADY_LOOKS: u64 = 60;

#[derive(Clone, Copy, Debug, Default)]
pub struct Trend {
    /// These four are counts up to the last time that it was seen.
    seen: u64,
    events: u64,
    looks: u64,
    looks_that_saw_it: u64,
    /// These three describe the time since then.
    missed: u64,
    missed_looks: u64,
    missed_since: Option<i64>,
}

impl Trend {
    /// Takes one look at some events, of which `seen` had it and the last `missed_after` did not.
    pub fn add(&mut self, events: u64, seen: u64, missed_after: u64, now: i64) {
        if seen > 0 {
            *self = Self {
                seen: self.seen + seen,
                events: self.events + self.missed + events - missed_after,
                looks: self.looks + self.missed_looks + 1,
                looks_that_saw_it: self.looks_that_saw_it + 1,
                missed: missed_after,
                missed_looks: 0,
                missed_since: None,
            };
        } else if events > 0 {
            self.missed += events;
            self.missed_looks += 1;
        }
        if self.missed > 0 {
            self.missed_since.get_or_insert(now);
        }
    }

    pub fn has_stopped(&self, now: i64) -> bool {
        let share = self.seen as f64 / self.events.max(1) as f64;
        let was_steady =
            self.looks >= STEADY_LOOKS && self.looks_that_saw_it * 10 >= self.looks * 9;
        self.seen >= MIN_SEEN
            && (share >= 0.5 || was_steady)
            && self.missed as f64 * share >= MIN_MISSED
            && self
                .missed_since
                .is_some_and(|since| now - since >= MIN_ABSENCE_MS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One look a second, each at 100 events of which this many have it.
    fn has_stopped(looks: &[(usize, u64)]) -> bool {
        let mut trend = Trend::default();
        let mut now = 0;
        for seen in looks.iter().flat_map(|&(times, seen)| vec![seen; times]) {
            now += 1000;
            trend.add(100, seen, 0, now);
        }
        trend.has_stopped(now)
    }

    #[test]
    fn what_was_usual_and_is_gone_has_stopped_until_it_returns() {
        assert!(has_stopped(&[(1, 100), (4, 0)]));
        assert!(has_stopped(&[(60, 10), (10, 0)]));
        assert!(!has_stopped(&[(1, 100), (4, 0), (1, 1)]));
    }

    #[test]
    fn a_pause_a_burst_and_a_rare_field_have_not() {
        assert!(!has_stopped(&[(10, 100), (2, 0)]));
        assert!(!has_stopped(&[(100, 0), (70, 90), (100, 0)]));
        assert!(!has_stopped(&[(100, 1), (50, 0)]));
    }
}
