//! Compares the fields that the scheduled queries read with those that the events have.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::spelling::{intended, unknown_field};
use super::{NumberTally, Trend};
use crate::column::{Name, Rows};
use crate::engine::{Interval, Pass, Plan};
use crate::ingest::Source;
use crate::schedule::completeness::{LineSet, TagRules};
use crate::schedule::problems::{Problem, ProblemFinder, ProblemKind};
use crate::schedule::{Runner, ScheduledQuery};
use crate::store::{FileFields, Part, SOURCE, Slice, Snapshot};

/// A look reads at most this many of the new events, evenly spread over this many of the newest
/// blocks.
const SAMPLED_EVENTS: usize = 512;
const SAMPLED_BLOCKS: usize = 4;
/// The first few lines of a log are seldom typical of it.
const MIN_EVENTS: u64 = 20;
const MAX_NAMES: usize = 1000;
/// Past this many pairs of a file and a field, the trends of further files are not followed.
const MAX_TRENDS: usize = 4096;
/// A file that has had no line for this long is forgotten, and so is what was wrong with it.
const IDLE_MS: i64 = 15 * 60 * 1000;
/// A field is said to hold no numbers if at least one in this many of its values is other text.
const ONE_BAD_IN: u64 = 10;

#[derive(Default)]
pub struct FieldCheck {
    /// The number of the first event that it has not looked at.
    next: u64,
    /// The fields that have been sought in every event held, and those of them that were found.
    sought: HashSet<String>,
    found: HashSet<String>,
    /// Some fields that the events have. They are collected only while a field is not found.
    names: BTreeSet<Name>,
    files: HashMap<Arc<FileFields>, FileTrends>,
}

/// What the lines of one file have been like.
#[derive(Default)]
struct FileTrends {
    last_line_at: i64,
    trends: BTreeMap<String, Trend>,
    not_numbers: BTreeSet<String>,
}

/// One field in the sampled events of one file.
#[derive(Clone, Copy, Default)]
struct Tally {
    events: u64,
    seen: u64,
    missed_after: u64,
    numbers: NumberTally,
}

impl FieldCheck {
    /// Looks at the events since the last call, and brings the list of problems up to date.
    pub fn look(&mut self, queries: &[&ScheduledQuery], runner: &Runner, now: i64) {
        let passes: Vec<Vec<Pass>> = queries
            .iter()
            .map(|query| query.plan.passes(Interval::default(), now))
            .collect();
        let fields: BTreeSet<&str> = passes
            .iter()
            .flatten()
            .flat_map(Pass::input_fields)
            .collect();
        let numbers: BTreeSet<&str> = passes
            .iter()
            .flatten()
            .flat_map(Pass::number_fields)
            .collect();
        if !fields.is_empty() {
            let new = runner
                .store
                .snapshot(self.next.max(runner.store.first_live()));
            self.next = new.end();
            self.seek(&fields, &new, runner);
            self.sample(&fields, &numbers, new.slices(), now);
        }
        self.files
            .retain(|_, file| now - file.last_line_at < IDLE_MS);

        let rules = runner.coverage.tag_rules(&runner.store);
        let sources = &runner.coverage.sources();
        let held = runner.store.held();
        let has_enough_events = Part::BOTH
            .iter()
            .any(|&part| held[part].end - held[part].start >= MIN_EVENTS);
        let mut problems = Vec::new();
        for (query, passes) in queries.iter().zip(&passes) {
            let mut own = Vec::new();
            for pass in passes {
                own.extend(no_source(pass, sources, &rules));
                own.extend(self.changes(pass, &rules, now));
            }
            if has_enough_events {
                let is_found = |field: &str| self.found.contains(field);
                own.extend(misspellings(&query.plan, &is_found, &|| self.names.clone()));
            }
            problems.extend(
                own.into_iter()
                    .map(|problem| problem.of_query(&query.spec.name)),
            );
        }
        runner.problems.set(ProblemFinder::Fields, problems);
    }

    /// Looks for the fields that have not been found yet. That reads only each block's list of
    /// fields.
    fn seek(&mut self, fields: &BTreeSet<&str>, new: &Snapshot, runner: &Runner) {
        let unfound: Vec<&str> = fields
            .iter()
            .copied()
            .filter(|field| !self.found.contains(*field))
            .collect();
        if unfound.is_empty() {
            self.names.clear();
            return;
        }
        // Restored events arrive before the newest, so they are looked through until all of them
        // are there.
        let is_restoring = runner.coverage.is_restoring();
        let needs_all = unfound.iter().any(|field| !self.sought.contains(*field));
        let all = needs_all.then(|| runner.store.snapshot(0));
        let slices = all.as_ref().unwrap_or(new).slices();
        for field in unfound {
            if slices.iter().any(|slice| slice.block.has_field(field)) {
                self.found.insert(field.to_owned());
            } else if !is_restoring {
                self.sought.insert(field.to_owned());
            }
        }
        let room = MAX_NAMES.saturating_sub(self.names.len());
        self.names.extend(names_in(slices).into_iter().take(room));
    }

    fn sample(
        &mut self,
        fields: &BTreeSet<&str>,
        numbers: &BTreeSet<&str>,
        new: &[Slice],
        now: i64,
    ) {
        let newest = &new[new.len().saturating_sub(SAMPLED_BLOCKS)..];
        let stride = newest
            .iter()
            .map(|slice| slice.rows.len())
            .sum::<usize>()
            .div_ceil(SAMPLED_EVENTS)
            .max(1);
        let from_lines = |field: &&&str| self.found.contains(**field) && !field.starts_with('@');
        let fields: Vec<&str> = fields.iter().filter(from_lines).copied().collect();
        let mut tallies: HashMap<Arc<FileFields>, Vec<Tally>> = HashMap::new();
        for Slice { block, rows, .. } in newest {
            let picks: Vec<u32> = (0..rows.len() as u32).step_by(stride).collect();
            let rows: Rows = rows.take(&picks);
            let origins = block.files();
            let origin_of_row = block.file_numbers(&rows);
            let mut own: Vec<Vec<Tally>> = Vec::new();
            for origin in origins {
                own.push(
                    tallies
                        .remove(origin)
                        .unwrap_or_else(|| vec![Tally::default(); fields.len()]),
                );
            }
            for (index, field) in fields.iter().enumerate() {
                let column = block.column(field, &rows);
                let mut values = numbers.contains(field).then(|| column.row_numbers());
                for (row, is_present) in column.present().into_iter().enumerate() {
                    let tally = &mut own[origin_of_row[row] as usize][index];
                    tally.events += 1;
                    tally.seen += u64::from(is_present);
                    tally.missed_after = if is_present {
                        0
                    } else {
                        tally.missed_after + 1
                    };
                    if let Some(number) = values.as_mut().and_then(Iterator::next) {
                        tally.numbers.add(&column, row, number);
                    }
                }
            }
            tallies.extend(origins.iter().cloned().zip(own));
        }
        for (origin, tallies) in tallies {
            let has_room =
                self.files.len() * fields.len() < MAX_TRENDS || self.files.contains_key(&origin);
            if has_room && tallies.iter().any(|tally| tally.events > 0) {
                self.files
                    .entry(origin)
                    .or_default()
                    .add(fields.iter().copied().zip(tallies), now);
            }
        }
    }

    /// Returns what has gone wrong with the fields that `pass` reads, in the files that it could
    /// read.
    fn changes(&self, pass: &Pass, rules: &TagRules, now: i64) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (origin, file) in self.files.iter().filter(|(_, file)| file.is_amiss(now)) {
            let lines = LineSet {
                origin: origin.clone(),
                has_all_tags: true,
            };
            if !rules.pass_reads(pass, &lines) {
                continue;
            }
            let path = origin.get(SOURCE).unwrap_or_default();
            let has_stopped = |field: &&str| {
                file.trends
                    .get(*field)
                    .is_some_and(|trend| trend.has_stopped(now))
            };
            for field in pass.input_fields().into_iter().filter(has_stopped) {
                let detail = format!(
                    "the lines of {path} used to have the field `{field}`, and no longer do: if \
                     their format has changed, edit the query or the source's `parser`"
                );
                problems.push(
                    Problem::new(ProblemKind::FormatChanged, detail)
                        .about(field)
                        .of_lines(lines.clone()),
                );
            }
            for field in pass
                .number_fields()
                .into_iter()
                .filter(|field| file.not_numbers.contains(*field))
            {
                let detail = format!(
                    "in {path}, values of `{field}` are not numbers, and are left out: extract \
                     the number with a regex or `unit:convert()`"
                );
                problems.push(
                    Problem::new(ProblemKind::NotANumber, detail)
                        .about(field)
                        .of_lines(lines.clone()),
                );
            }
        }
        problems
    }
}

impl FileTrends {
    fn add<'a>(&mut self, tallies: impl Iterator<Item = (&'a str, Tally)>, now: i64) {
        self.last_line_at = now;
        for (
            field,
            Tally {
                events,
                seen,
                missed_after,
                numbers,
            },
        ) in tallies
        {
            self.trends
                .entry(field.to_owned())
                .or_default()
                .add(events, seen, missed_after, now);
            if numbers.bad > 0 && numbers.bad * ONE_BAD_IN >= numbers.good + numbers.bad {
                self.not_numbers.insert(field.to_owned());
            } else if numbers.good > 0 {
                self.not_numbers.remove(field);
            }
        }
    }

    fn is_amiss(&self, now: i64) -> bool {
        !self.not_numbers.is_empty() || self.trends.values().any(|trend| trend.has_stopped(now))
    }
}

fn no_source(pass: &Pass, sources: &[Source], rules: &TagRules) -> Option<Problem> {
    if sources
        .iter()
        .any(|source| rules.pass_reads(pass, &LineSet::of(source, None)))
    {
        return None;
    }
    let names: Vec<String> = sources
        .iter()
        .map(|source| format!("`{}`", source.name))
        .collect();
    let names = names.join(", ");
    let detail = format!(
        "its tag filters match no source, so it sees no event: check them against the tags of \
         {names}"
    );
    Some(Problem::new(ProblemKind::NoSource, detail))
}

/// Returns the fields of `plan` that none of `slices` has, and that are spelt almost as one that
/// they do have.
pub fn misspelt_fields(plan: &Plan, slices: &[Slice]) -> Vec<Problem> {
    let is_found = |field: &str| {
        slices
            .iter()
            .rev()
            .any(|slice| slice.block.has_field(field))
    };
    misspellings(plan, &is_found, &|| names_in(slices))
}

fn misspellings(
    plan: &Plan,
    is_found: &dyn Fn(&str) -> bool,
    names: &dyn Fn() -> BTreeSet<Name>,
) -> Vec<Problem> {
    let own = plan.input_fields();
    let unfound: Vec<&str> = own
        .iter()
        .copied()
        .filter(|field| !is_found(field))
        .collect();
    if unfound.is_empty() {
        return Vec::new();
    }
    let names = names();
    let problem = |field| {
        Some(unknown_field(
            field,
            intended(field, names.iter().map(|name| &**name), &own)?,
        ))
    };
    unfound.into_iter().filter_map(problem).collect()
}

fn names_in(slices: &[Slice]) -> BTreeSet<Name> {
    let newest = slices.iter().rev().take(SAMPLED_BLOCKS);
    newest
        .flat_map(|slice| slice.block.fields(&slice.rows).into_iter().take(MAX_NAMES))
        .collect()
}
