//! IP addresses and subnets.

use std::fmt::Write;

use ipnet::{Ipv4Net, Ipv6Net};

use super::mapping::{Distinct, passing, text_to_text};
use super::tables::lookup::subnet_filter;
use super::{Function, Param};
use crate::engine::plan::Arg;
use crate::engine::table::{Subnets, parse_subnet};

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
    plan: |args| {
        let mut subnets = Subnets::<()>::default();
        for item in args.optional("subnet").map(Arg::items).unwrap_or_default() {
            if item.is_unset() {
                subnets.entry(Ipv4Net::default().into());
                subnets.entry(Ipv6Net::default().into());
                continue;
            }
            let wrong = || {
                item.error("expected a subnet")
                    .with_help("for example `10.0.0.0/8` or `\"fd00::/8\"`")
            };
            subnets.entry(parse_subnet(item.text()?).ok_or_else(wrong)?);
        }
        let (field, negated) = (args.get("field").field()?, args.get("negate").flag()?);
        let in_file = match (
            args.optional("file"),
            args.optional("column"),
            args.optional("subnet"),
        ) {
            (Some(file), Some(column), _) => {
                Some(subnet_filter(args, field.clone(), file, column)?)
            }
            (None, None, Some(_)) => None,
            _ => return Err(args.error("`cidr()` needs `subnet`, or `file` and `column`")),
        };
        Ok(passing(move |batch, context| {
            let in_file = in_file
                .as_ref()
                .map(|filter| filter.test(batch, context))
                .transpose()?;
            let column = batch.column(&field);
            let is_inside = |row| {
                column
                    .str(row)
                    .and_then(|address| subnets.most_specific(address))
                    .is_some()
            };
            Ok(Distinct::of(&column).map(|row| {
                (is_inside(row) || in_file.as_ref().is_some_and(|found| found[row])) != negated
            }))
        }))
    },
};

pub const SUBNET: Function = Function {
    name: "subnet",
    summary: "The network of an IPv4 address, such as `10.9.4.0/22`. Any other value sets nothing.",
    params: &[
        Param::required("field", "The field that holds the address.").unnamed(),
        Param::required("bits", "The length of the network's prefix, from 0 to 32."),
        Param::output("_subnet"),
    ],
    example: "subnet(ip, bits=24) | groupBy(_subnet)",
    plan: |args| {
        let bits = args
            .chosen("bits")
            .map_or(Ok(32), |bits| bits.count(0..=32))? as u8;
        text_to_text(args, move |text, out| {
            write!(
                out,
                "{}",
                Ipv4Net::new(text.parse().ok()?, bits).ok()?.trunc()
            )
            .ok()
        })
    },
};
