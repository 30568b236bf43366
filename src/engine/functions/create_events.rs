//! `createEvents()`.

use super::{Function, Param};
use crate::engine::aggregate::Combined;
use crate::engine::args::Arg;
use crate::engine::operation::Operation;
use crate::store::{Column, RAWSTRING, TIMESTAMP};

pub const CREATE_EVENTS: Function = Function {
    name: "createEvents",
    summary: "Discards its input, and gives an unparsed event for each text, at the time of the query.",
    params: &[Param::required("rawstring", "The events' lines.").unnamed()],
    example: r#"createEvents(["first line", "second line"])"#,
    plan: |args| {
        let lines = Column::from_options(args.get("rawstring").each(Arg::text)?.into_iter().map(Some));
        let [time, line] = [TIMESTAMP, RAWSTRING].map(|field| args.planner.target(field));
        let create = Operation::transform(move |batch, context| {
            context.check_rows(batch.len() * lines.len())?;
            let pairs = (0..batch.len() as u32).flat_map(|row| (0..lines.len() as u32).map(move |line| (row, line)));
            let (rows, picks): (Vec<u32>, Vec<u32>) = pairs.unzip();
            batch.keep(&rows);
            batch.set(&time, Column::constant(&context.now.to_string(), rows.len()));
            batch.set(&line, lines.take(&picks));
            Ok(())
        });
        // With no functions, each group gives one empty row.
        Ok(Operation::chain([Operation::aggregate(Combined(Vec::new())), create]))
    },
};
