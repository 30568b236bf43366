//! `createEvents()`.

use super::{Function, Param};
use crate::column::Column;
use crate::engine::Batch;
use crate::engine::aggregate::replacing_input;
use crate::engine::plan::Arg;
use crate::store::{RAWSTRING, TIMESTAMP};

pub const CREATE_EVENTS: Function = Function {
    name: "createEvents",
    summary: "Discards its input, and gives an unparsed event for each text, at the time of the \
              query.",
    params: &[Param::required("rawstring", "The events' lines.").unnamed()],
    example: r#"createEvents(["first line", "second line"])"#,
    plan: |args| {
        args.planner.reads_run_times();
        let lines =
            Column::from_options(args.get("rawstring").each(Arg::text)?.into_iter().map(Some));
        let [time, line] = [TIMESTAMP, RAWSTRING].map(|field| args.planner.output(field));
        Ok(replacing_input(move |context| {
            Batch::blank(lines.len())
                .with(
                    &time,
                    Column::constant(&context.now.to_string(), lines.len()),
                )
                .with(&line, lines.clone())
        }))
    },
};
