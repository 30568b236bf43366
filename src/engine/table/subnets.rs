//! Finds the subnet that holds an IP address.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::net::IpAddr;

use hashbrown::HashMap;
use ipnet::IpNet;

/// Reads `10.0.0.0/8`, `fd00::/8` or a single address.
pub fn parse_subnet(text: &str) -> Option<IpNet> {
    let text = text.trim();
    if let Ok(subnet) = text.parse() {
        return Some(subnet);
    }
    let address: IpAddr = text.parse().ok()?;
    Some(address.into())
}

/// A value for each of some subnets. A lookup costs one hash for each length of prefix among them.
#[derive(Default)]
pub struct Subnets<T> {
    values: HashMap<IpNet, T>,
    /// The lengths of the prefixes, the longest first.
    lengths: BTreeSet<Reverse<u8>>,
}

impl<T: Default> Subnets<T> {
    /// Returns the subnet's value, which is added if it is new.
    pub fn entry(&mut self, subnet: IpNet) -> &mut T {
        self.lengths.insert(Reverse(subnet.prefix_len()));
        self.values.entry(subnet.trunc()).or_default()
    }

    /// Returns the value of the smallest subnet that holds `address`. `::ffff:10.0.0.1` is also in
    /// the subnets of `10.0.0.1`.
    pub fn most_specific(&self, address: &str) -> Option<&T> {
        let written: IpAddr = address.parse().ok()?;
        let canonical = written.to_canonical();
        if canonical != written
            && let Some(value) = self.find(canonical)
        {
            return Some(value);
        }
        self.find(written)
    }

    fn find(&self, address: IpAddr) -> Option<&T> {
        self.lengths.iter().find_map(|&Reverse(length)| {
            let subnet = IpNet::new(address, length).ok()?;
            self.values.get(&subnet.trunc())
        })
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
