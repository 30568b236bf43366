//! Says why a query on files may have found nothing: a misspelt field is no error, and matches no
//! event.

use std::collections::BTreeSet;

use super::request::Local;
use crate::engine::Events;
use crate::lang::nearest;
use crate::profile::Run;
use crate::schedule::diagnosis::misspelt_fields;
use crate::schedule::problems::Problem;

/// The sample ends with the chunk that brings it to this many.
const SAMPLE_EVENTS: usize = 1000;

/// Reads the start of the files again, and so has nothing to say of a pipe.
pub fn warnings(Local { plan, files, .. }: &mut Local, run: &Run) -> Vec<String> {
    let ran_dry = run
        .profile
        .pipeline
        .steps()
        .any(|step| step.counts.events_in == 0 || step.counts.events_out == 0);
    if plan.input_fields().is_empty() || files.size().is_none() {
        return Vec::new();
    }
    files.stop_sifting();
    let scan = files.scan();
    let mut slices = Vec::new();
    let mut events = 0;
    let mut cursor = scan.cursor();
    while events < SAMPLE_EVENTS && matches!(cursor.next(&mut slices), Ok(Some(_))) {
        events = slices.iter().map(|slice| slice.rows.len()).sum();
    }
    if !ran_dry {
        // A filter such as `levle != error` passes every event, so only the spelling shows the
        // slip.
        return misspelt_fields(plan, &slices)
            .iter()
            .map(Problem::full_detail)
            .collect();
    }
    let present: BTreeSet<_> = slices
        .iter()
        .flat_map(|slice| slice.block.fields(&slice.rows))
        .collect();
    let which = if events < SAMPLE_EVENTS {
        "no event".to_owned()
    } else {
        format!("none of the first {events} events")
    };
    let absent = plan
        .input_fields()
        .into_iter()
        .filter(|&field| events > 0 && !present.contains(field));
    let warn = |field: &str| match nearest(field, present.iter().map(|name| &**name)) {
        _ if field.starts_with('#') => {
            format!(
                "{which} has the tag `{field}`; `--tag`, or `--config` with `--source`, sets tags"
            )
        }
        Some(name) => format!("{which} has the field `{field}`; did you mean `{name}`?"),
        None => format!(
            "{which} has the field `{field}`; the query `fieldset()` lists those that there are"
        ),
    };
    absent.map(warn).collect()
}
