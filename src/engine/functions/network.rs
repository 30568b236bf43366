//! IP addresses and subnets.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::net::IpAddr;

use hashbrown::HashMap;
use ipnet::{IpNet, Ipv4Net, Ipv6Net};

use super::mapping::{Distinct, passing, text_to_text};
use super::tables::lookup::subnet_filter;
use super::{Function, Param};
use crate::engine::args::Arg;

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

/// `10.0.0.0/8`, `fd00::/8` or a single address.
pub fn parse_subnet(text: &str) -> Option<IpNet> {
    let text = text.trim();
    text.parse()
        .ok()
        .or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

/// A value for each of some subnets. A lookup costs one hash for each length of prefix among them.
#[derive(Default)]
pub struct Subnets<T> {
    values: HashMap<IpNet, T>,
    lengths: BTreeSet<Reverse<u8>>,
}

impl<T: Default> Subnets<T> {
    /// The subnet's value, which is added if it is new.
    pub fn entry(&mut self, subnet: IpNet) -> &mut T {
        self.lengths.insert(Reverse(subnet.prefix_len()));
        self.values.entry(subnet.trunc()).or_default()
    }

    /// The value of the smallest subnet that holds `address`. `::ffff:10.0.0.1` is also in those of
    /// `10.0.0.1`.
    pub fn most_specific(&self, address: &str) -> Option<&T> {
        let written: IpAddr = address.parse().ok()?;
        let find = |address| {
            self.lengths.iter().find_map(|&Reverse(length)| {
                self.values.get(&IpNet::new(address, length).ok()?.trunc())
            })
        };
        Some(written.to_canonical())
            .filter(|&mapped| mapped != written)
            .and_then(find)
            .or_else(|| find(written))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_subnet_wins() {
        let mut subnets = Subnets::default();
        for subnet in ["10.0.0.0/8", "10.1.2.3/16", "10.1.0.9", "fd00::/8"] {
            *subnets.entry(parse_subnet(subnet).unwrap()) = subnet;
        }
        for (address, expected) in [
            ("10.2.0.1", Some("10.0.0.0/8")),
            ("10.1.0.1", Some("10.1.2.3/16")),
            ("::ffff:10.1.0.9", Some("10.1.0.9")),
            ("fd12::1", Some("fd00::/8")),
            ("253.0.0.1", None),
            ("10.1", None),
        ] {
            assert_eq!(
                subnets.most_specific(address).copied(),
                expected,
                "{address}"
            );
        }
    }
}
