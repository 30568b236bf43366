//! `createEvents()`.

use super::{Function, Param};
use crate::column::Column;
use crate::engine::Batch;
use crate::engine::aggregate::replacing_input;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::lang::Error;
use crate::store::{RAWSTRING, TIMESTAMP};

pub const CREATE_EVENTS: Function = Function {
    name: "createEvents",
    summary: "Discards its input, and gives an unparsed event for each text, at the time of the \
              query.",
    params: &[Param::required("rawstring", "The events' lines.").unnamed()],
    example: r#"createEvents(["first line", "second line"])"#,
    plan: plan_create_events,
};

fn plan_create_events(args: &Args) -> Result<Operation, Error> {
    args.planner.reads_run_times();
    let texts = args.get("rawstring").each(Arg::text)?;
    let lines = Column::from_options(texts.into_iter().map(Some));
    let time_field = args.planner.output(TIMESTAMP);
    let line_field = args.planner.output(RAWSTRING);
    Ok(replacing_input(move |context| {
        let times = Column::constant(&context.now.to_string(), lines.len());
        Batch::blank(lines.len())
            .with(&time_field, times)
            .with(&line_field, lines.clone())
    }))
}
