//! Integers as digits and bits.

use crate::column::Column;
use crate::engine::expression::booleans;
use crate::engine::operation::Operation;
use crate::engine::plan::Arg;
use crate::functions::mapping::{Distinct, number_at, text_to_text};
use crate::functions::{Function, Param};

pub const PARSE_INT: Function = Function {
    name: "parseInt",
    summary: "Converts an unsigned integer of up to 128 bits to decimal. Any other value sets \
              nothing.",
    params: &[
        Param::required("field", "The field that holds the digits.").unnamed(),
        Param::default(
            "radix",
            "16",
            "From 2 to 36. Up to 16, a value that starts with `0x` or `16#` is read as hex.",
        ),
        Param::default(
            "endian",
            "big",
            "`little` reverses the order of the pairs of hex digits.",
        ),
        Param::IN_PLACE,
    ],
    example: r#"flags := "0x1F" | parseInt(flags)"#,
    plan: |args| {
        let radix = args.get("radix").count(2..=36)? as u32;
        let is_little = args
            .get("endian")
            .choice(&[("big", false), ("little", true)])?;
        text_to_text(args, move |text, out| {
            let hex = ["0x", "0X", "16#"]
                .iter()
                .find_map(|prefix| text.strip_prefix(prefix))
                .filter(|_| radix <= 16);
            let (digits, radix) = hex.map_or((text, radix), |digits| (digits, 16));
            // A sign can only come first, and is not one of the digits that `endian` counts.
            let digits = if hex.is_none() {
                digits.strip_prefix('+').unwrap_or(digits)
            } else {
                digits
            };
            if digits.starts_with('+') {
                return None;
            }
            let mut value = u128::from_str_radix(digits, radix).ok()?;
            if is_little && radix == 16 {
                value = value.swap_bytes()
                    >> (8 * size_of::<u128>().checked_sub(digits.len().div_ceil(2))?);
            }
            out.push_str(itoa::Buffer::new().format(value));
            Some(())
        })
    },
};

pub const EXTRACT_FLAGS: Function = Function {
    name: "bitfield:extractFlags",
    summary: "Sets a field to `true` or `false` from each of some bits of a 64-bit integer.",
    params: &[
        Param::required("field", "The field that holds the integer, in decimal."),
        Param::required(
            "output",
            "A list of `[bit, field]` pairs. Bit 0 is the lowest.",
        ),
        Param::default(
            "onlyTrue",
            "false",
            "With `true`, a bit that is 0 sets nothing.",
        ),
    ],
    example: "bitfield:extractFlags(field=status, output=[[0, odd], [8, high]])",
    plan: |args| {
        let flag = |pair: Arg| match pair.items()[..] {
            [bit, name] => Ok((bit.count(0..=63)?, name.output()?)),
            _ => Err(pair
                .error("expected a bit and a field")
                .with_help("write `output=[[0, read], [1, write]]`")),
        };
        let (field, flags) = (args.get("field").field()?, args.get("output").each(flag)?);
        let only_true = args.get("onlyTrue").flag()?;
        Ok(Operation::change(move |batch| {
            let column = batch.column(&field);
            let words = Distinct::of(&column).map(|row| bits_of(&column, row));
            for (bit, name) in &flags {
                let values = words
                    .iter()
                    .map(|word| word.map(|word| word >> bit & 1 == 1));
                batch.assign(
                    name,
                    booleans(values.map(|value| value.filter(|&is_set| is_set || !only_true))),
                );
            }
        }))
    },
};

/// The bits of a signed or unsigned 64-bit integer.
fn bits_of(column: &Column, row: usize) -> Option<u64> {
    let number = number_at(column, row);
    if !number.is_large() {
        return number.to_i64().map(i64::cast_unsigned);
    }
    // Any other spelling of so large a number has been rounded, and its low bits are lost.
    let text = column.str(row)?;
    text.parse()
        .ok()
        .or_else(|| text.parse().ok().map(i64::cast_unsigned))
}
