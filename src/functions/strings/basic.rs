//! Case, length and joining.

use crate::column::Name;
use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::mapping::{
    Distinct, MAX_VALUE_BYTES, assign_all, assigning, columns, text_to_number, text_to_text,
};
use crate::functions::{Function, Param};
use crate::lang::Error;

const LOCALE: Param = Param::optional(
    "locale",
    "`tr` and `az` keep dotted and dotless `i` apart. Others change nothing.",
);

pub const LOWER: Function = Function {
    name: "lower",
    summary: "Copies a value in lower case.",
    params: &[Param::FIELD, Param::output("_lower"), LOCALE],
    example: "user := lower(user)",
    plan: |args| {
        let casing = Casing::new(args)?;
        text_to_text(args, move |text, out| casing.lower(text, out))
    },
};

pub const UPPER: Function = Function {
    name: "upper",
    summary: "Copies a value in upper case.",
    params: &[Param::FIELD, Param::output("_upper"), LOCALE],
    example: "level := upper(level)",
    plan: |args| {
        let casing = Casing::new(args)?;
        text_to_text(args, move |text, out| casing.upper(text, out))
    },
};

pub const LOWERCASE: Function = Function {
    name: "lowercase",
    summary: "Lowers values in place, or copies fields to lower-case names.",
    params: &[
        Param::required(
            "field",
            "The fields, or `\"*\"` for all, in which case only the lowered names remain.",
        )
        .unnamed(),
        Param::default(
            "include",
            "values",
            "What to lower: `values`, `fields` (their names) or `both`.",
        ),
        LOCALE,
    ],
    example: "lowercase([user, path])",
    plan: plan_lowercase,
};

pub const LENGTH: Function = Function {
    name: "length",
    summary: "The length of a value, in UTF-16 code units.",
    params: &[Param::FIELD, Param::output("_length")],
    example: "length(msg)",
    plan: |args| {
        text_to_number(args, |text| if text.is_ascii() { text.len() } else { text.encode_utf16().count() } as i64)
    },
};

pub const CONCAT: Function = Function {
    name: "concat",
    summary: "Joins the values of fields, with nothing between them. If all are missing, nothing \
              is set.",
    params: &[
        Param::required("field", "The fields. For literal text, use `format()`.").unnamed(),
        Param::output("_concat"),
    ],
    example: "concat([service, path])",
    plan: |args| {
        let fields = args.get("field").fields()?;
        assigning(args, move |batch, context| {
            let columns = columns(&fields, batch);
            Distinct::of_all(&columns, batch.len()).texts(context, |row, out| {
                let mut values = columns
                    .iter()
                    .filter_map(|column| column.str(row))
                    .peekable();
                values.peek()?;
                values.try_for_each(|value| {
                    (out.len() <= MAX_VALUE_BYTES).then(|| out.push_str(value))
                })
            })
        })
    },
};

#[derive(Clone, Copy)]
struct Casing {
    is_turkic: bool,
}

impl Casing {
    fn new(args: &Args) -> Result<Self, Error> {
        let locale = args
            .optional("locale")
            .map_or(Ok(""), |locale| locale.setting())?
            .to_lowercase();
        Ok(Self {
            is_turkic: matches!(locale.split(['_', '-']).next(), Some("tr" | "az")),
        })
    }

    fn lower(self, text: &str, out: &mut String) -> Option<()> {
        match self.is_turkic {
            true => *out = text.replace('I', "ı").replace('İ', "i").to_lowercase(),
            false => *out = text.to_lowercase(),
        }
        Some(())
    }

    fn upper(self, text: &str, out: &mut String) -> Option<()> {
        *out = if self.is_turkic {
            text.replace('i', "İ").to_uppercase()
        } else {
            text.to_uppercase()
        };
        Some(())
    }
}

fn plan_lowercase(args: &Args) -> Result<Operation, Error> {
    let choices = [
        ("values", (false, true)),
        ("fields", (true, false)),
        ("both", (true, true)),
    ];
    let ((lowers_names, lowers_values), casing) =
        (args.get("include").choice(&choices)?, Casing::new(args)?);
    let new_name = move |name: &Name| {
        let mut lowered = String::new();
        casing
            .lower(name, &mut lowered)
            .filter(|()| lowers_names)
            .map_or(name.clone(), |()| lowered.into())
    };
    let listed = args.get("field").fields()?;
    let takes_all = listed.iter().any(|field| &**field == "*");
    for field in &listed {
        args.planner.output(&new_name(field));
    }
    if takes_all {
        args.planner.reads(FieldSet::any());
        args.planner.writes(FieldSet::any());
    }
    Ok(Operation::transform(move |batch, context| {
        let mut fields = if takes_all {
            batch.field_names()
        } else {
            listed.clone()
        };
        if takes_all && lowers_names {
            // Which of `Id` and `ID` becomes `id` must not depend on which a batch met first.
            fields.sort();
        }
        let mut lowered = Vec::new();
        for field in &fields {
            let mut column = batch.column(field);
            if lowers_values {
                column = Distinct::of(&column)
                    .texts(context, |row, out| casing.lower(column.str(row)?, out))?;
            }
            lowered.push((new_name(field), column));
        }
        if takes_all && lowers_names {
            batch.select(&[]);
        }
        assign_all(lowered, batch);
        Ok(())
    }))
}
