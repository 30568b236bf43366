//! IP addresses and subnets.

use std::fmt::Write;

use ipnet::{Ipv4Net, Ipv6Net};

use super::arguments::count_or;
use super::distinct_rows::DistinctRows;
use super::mapping::{filtering, text_to_text};
use super::tables::lookup::subnet_filter;
use super::{Function, Param};
use crate::column::Name;
use crate::engine::filter::Filter;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::engine::table::{Subnets, parse_subnet};
use crate::lang::Error;

pub const CIDR: Function = Function {
    name: "cidr",
    summary: "Keeps the events in which a field is an IPv4 or IPv6 address inside any of some \
              subnets.",
    params: &[
        Param::required("field", "The field to test.").unnamed(),
        Param::optional(
            "subnet",
            "The subnets, such as `10.0.0.0/8`, or single addresses.",
        ),
        Param::optional("file", "A lookup file or table that holds subnets."),
        Param::optional("column", "The column of `file` that holds them."),
        Param::default(
            "negate",
            "false",
            "With `true`, keeps the other events instead, as `!cidr()` does.",
        ),
    ],
    example: r#"cidr(ip, subnet=["10.0.1.0/24", "2001:db8::/32"])"#,
    plan: plan_cidr,
};

fn plan_cidr(args: &Args) -> Result<Operation, Error> {
    let subnets = listed_subnets(args)?;
    let field = args.get("field").field()?;
    let is_negated = args.get("negate").flag()?;
    let file_filter = file_filter(args, &field)?;
    Ok(filtering(move |batch, context| {
        let in_file = match &file_filter {
            Some(filter) => Some(filter.test(batch, context)?),
            None => None,
        };
        let column = batch.column(&field);
        Ok(DistinctRows::of(&column).map(|row| {
            let is_listed = column
                .str(row)
                .is_some_and(|address| subnets.most_specific(address).is_some());
            let is_in_file = in_file.as_ref().is_some_and(|in_file| in_file[row]);
            (is_listed || is_in_file) != is_negated
        }))
    }))
}

fn listed_subnets(args: &Args) -> Result<Subnets<()>, Error> {
    let mut subnets = Subnets::default();
    for item in args.optional("subnet").map(Arg::items).unwrap_or_default() {
        if item.is_unset() {
            // The default subnets hold every address.
            subnets.entry(Ipv4Net::default().into());
            subnets.entry(Ipv6Net::default().into());
            continue;
        }
        let Some(subnet) = parse_subnet(item.text()?) else {
            return Err(item
                .error("expected a subnet")
                .with_help("for example `10.0.0.0/8` or `\"fd00::/8\"`"));
        };
        subnets.entry(subnet);
    }
    Ok(subnets)
}

/// Returns the filter for the subnets in `file`, if the call names one.
fn file_filter(args: &Args, field: &Name) -> Result<Option<Box<dyn Filter>>, Error> {
    match (args.optional("file"), args.optional("column")) {
        (Some(file), Some(column)) => subnet_filter(args, field.clone(), file, column).map(Some),
        (None, None) if args.optional("subnet").is_some() => Ok(None),
        _ => Err(args.error("`cidr()` needs `subnet`, or `file` and `column`")),
    }
}

pub const SUBNET: Function = Function {
    name: "subnet",
    summary: "The network of an IPv4 address, such as `10.9.4.0/22`. Any other value sets nothing.",
    params: &[
        Param::required("field", "The field that holds the address.").unnamed(),
        Param::required("bits", "The length of the network's prefix, from 0 to 32."),
        Param::output("_subnet"),
    ],
    example: "subnet(ip, bits=24) | groupBy(_subnet)",
    plan: plan_subnet,
};

fn plan_subnet(args: &Args) -> Result<Operation, Error> {
    let bits = count_or(args.chosen("bits"), 0..=32, 32)? as u8;
    text_to_text(args, move |text, out| {
        let network = Ipv4Net::new(text.parse().ok()?, bits).ok()?.trunc();
        write!(out, "{network}").ok()
    })
}
