//! Integers as digits and bits.

use crate::column::{Column, Name};
use crate::engine::expression::booleans;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::functions::columns::number_at;
use crate::functions::distinct_rows::DistinctRows;
use crate::functions::mapping::text_to_text;
use crate::functions::{Function, Param};
use crate::lang::Error;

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
    plan: plan_parse_int,
};

fn plan_parse_int(args: &Args) -> Result<Operation, Error> {
    let radix = args.get("radix").count(2..=36)? as u32;
    let byte_order = args
        .get("endian")
        .choice(&[("big", Endian::Big), ("little", Endian::Little)])?;
    text_to_text(args, move |text, out| {
        let value = parse_unsigned(text, radix, byte_order)?;
        out.push_str(itoa::Buffer::new().format(value));
        Some(())
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Endian {
    Big,
    Little,
}

fn parse_unsigned(text: &str, radix: u32, byte_order: Endian) -> Option<u128> {
    let after_hex_prefix = ["0x", "0X", "16#"]
        .iter()
        .find_map(|prefix| text.strip_prefix(prefix));
    let (digits, radix) = match after_hex_prefix {
        Some(digits) if radix <= 16 => (digits, 16),
        _ => (text.strip_prefix('+').unwrap_or(text), radix),
    };
    // A sign can only come first, and is not one of the digits that `endian` counts.
    if digits.starts_with('+') {
        return None;
    }
    let value = u128::from_str_radix(digits, radix).ok()?;
    if byte_order == Endian::Big || radix != 16 {
        return Some(value);
    }
    // Reversing all sixteen bytes moves the written ones to the top, so they are shifted back down.
    let unwritten_bytes = size_of::<u128>().checked_sub(digits.len().div_ceil(2))?;
    Some(value.swap_bytes() >> (8 * unwritten_bytes))
}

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
    plan: plan_extract_flags,
};

fn plan_extract_flags(args: &Args) -> Result<Operation, Error> {
    let field = args.get("field").field()?;
    let flags = args.get("output").each(BitFlag::read)?;
    let only_true = args.get("onlyTrue").flag()?;
    Ok(Operation::change(move |batch| {
        let column = batch.column(&field);
        let words = DistinctRows::of(&column).map(|row| bits_of(&column, row));
        for flag in &flags {
            let values = words.iter().map(|&word| {
                let is_set = word? & flag.mask != 0;
                if only_true && !is_set {
                    None
                } else {
                    Some(is_set)
                }
            });
            batch.assign(&flag.field, booleans(values));
        }
    }))
}

struct BitFlag {
    mask: u64,
    field: Name,
}

impl BitFlag {
    fn read(pair: Arg) -> Result<Self, Error> {
        let [bit, field] = pair.items()[..] else {
            return Err(pair
                .error("expected a bit and a field")
                .with_help("write `output=[[0, read], [1, write]]`"));
        };
        Ok(Self {
            mask: 1 << bit.count(0..=63)?,
            field: field.output()?,
        })
    }
}

/// Returns the bits of a signed or unsigned 64-bit integer.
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
