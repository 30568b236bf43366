//! Choosing and naming fields.

use super::{Function, Param};
use crate::column::Name;
use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::lang::Error;

pub const SELECT: Function = Function {
    name: "select",
    summary: "Keeps only the given fields, in that order.",
    params: &[Param::required("fields", "The fields to keep.").unnamed()],
    example: "select([service, status])",
    plan: |args| {
        let fields = args.get("fields").fields()?;
        args.planner.writes(FieldSet::any());
        args.planner.keeps_only_what_it_reads();
        Ok(Operation::change(move |batch| batch.select(&fields)))
    },
};

pub const DROP: Function = Function {
    name: "drop",
    summary: "Removes fields.",
    params: &[Param::required("fields", "The fields to remove.").unnamed()],
    example: "drop([@rawstring, user])",
    plan: plan_drop,
};

fn plan_drop(args: &Args) -> Result<Operation, Error> {
    let fields = args.get("fields").each(Arg::output)?;
    Ok(Operation::change(move |batch| {
        for field in &fields {
            batch.remove(field);
        }
    }))
}

pub const RENAME: Function = Function {
    name: "rename",
    summary: "Moves a value to another field, overwriting it.",
    params: &[
        Param::required(
            "field",
            "The field to move, or a list of `[old, new]` pairs.",
        )
        .unnamed(),
        Param::optional("as", "Its new name."),
    ],
    example: "rename(ms, as=duration_ms)",
    plan: plan_rename,
};

fn plan_rename(args: &Args) -> Result<Operation, Error> {
    let renamings = renamings(args)?;
    Ok(Operation::change(move |batch| {
        for Renaming { old, new } in &renamings {
            let column = batch.column(old);
            batch.remove(old);
            batch.assign(new, column);
        }
    }))
}

struct Renaming {
    old: Name,
    new: Name,
}

fn renamings(args: &Args) -> Result<Vec<Renaming>, Error> {
    let renaming = |old: Arg, new: Arg| {
        Ok(Renaming {
            old: old.input_and_output()?,
            new: new.output()?,
        })
    };
    if let Some(new) = args.optional("as") {
        return Ok(vec![renaming(args.get("field"), new)?]);
    }
    args.get("field").each(|pair| match pair.items()[..] {
        [old, new] => renaming(old, new),
        _ => Err(pair
            .error("this has no new name")
            .with_help("write `rename(old, as=new)` or `rename([[a, x], [b, y]])`")),
    })
}
