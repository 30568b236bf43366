//! Says why a query on files may have found nothing: a misspelt field is no error, and matches no
//! event.

use std::collections::BTreeSet;

use super::target::FileQuery;
use crate::column::Name;
use crate::engine::Events;
use crate::ingest::files::Files;
use crate::lang::nearest;
use crate::profile::Run;
use crate::schedule::diagnosis::misspelt_fields;
use crate::schedule::problems::Problem;
use crate::store::Slice;

/// The sample ends with the chunk that brings it to this many.
const SAMPLE_EVENTS: usize = 1000;

/// Returns warnings about fields that the query reads and the events lack. It reads the start of
/// the files again, and so has nothing to say of a pipe.
pub fn warnings(FileQuery { plan, files, .. }: &mut FileQuery, run: &Run) -> Vec<String> {
    if plan.input_fields().is_empty() || files.size().is_none() {
        return Vec::new();
    }
    let slices = sample(files);
    let ran_dry = run
        .profile
        .pipeline
        .steps()
        .any(|step| step.counts.events_in == 0 || step.counts.events_out == 0);
    if !ran_dry {
        // A filter such as `levle != error` passes every event, so only the spelling shows the
        // slip.
        return misspelt_fields(plan, &slices)
            .iter()
            .map(Problem::full_detail)
            .collect();
    }
    let events = count_events(&slices);
    if events == 0 {
        return Vec::new();
    }
    let present: BTreeSet<_> = slices
        .iter()
        .flat_map(|slice| slice.block.fields(&slice.rows))
        .collect();
    plan.input_fields()
        .into_iter()
        .filter(|&field| !present.contains(field))
        .map(|field| describe_absence(field, &present, events))
        .collect()
}

fn sample(files: &mut Files) -> Vec<Slice> {
    files.stop_sifting();
    let scan = files.scan();
    let mut cursor = scan.cursor();
    let mut slices = Vec::new();
    while count_events(&slices) < SAMPLE_EVENTS {
        let Ok(Some(_)) = cursor.next(&mut slices) else {
            break;
        };
    }
    slices
}

fn count_events(slices: &[Slice]) -> usize {
    slices.iter().map(|slice| slice.rows.len()).sum()
}

fn describe_absence(field: &str, present: &BTreeSet<Name>, events: usize) -> String {
    let which = if events < SAMPLE_EVENTS {
        "no event".to_owned()
    } else {
        format!("none of the first {events} events")
    };
    if field.starts_with('#') {
        return format!(
            "{which} has the tag `{field}`; `--tag`, or `--config` with `--source`, sets tags"
        );
    }
    match nearest(field, present.iter().map(|name| &**name)) {
        Some(name) => format!("{which} has the field `{field}`; did you mean `{name}`?"),
        None => format!(
            "{which} has the field `{field}`; the query `fieldset()` lists those that there are"
        ),
    }
}
