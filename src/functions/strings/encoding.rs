//! Percent-coding, base64 and hex.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD_INDIFFERENT, STANDARD};
use encoding_rs::{UTF_16BE, UTF_16LE};
use percent_encoding::percent_decode_str;

use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::mapping::text_to_text;
use crate::functions::{Function, Param};
use crate::lang::Error;

const CHARSET: Param = Param::default(
    "charset",
    "UTF-8",
    "`UTF-8`, `UTF-16`, `UTF-16LE`, `UTF-16BE` or `ISO-8859-1`. Bytes that are not valid in it \
     become U+FFFD.",
);

const FORGIVING_BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    PAD_INDIFFERENT.with_decode_allow_trailing_bits(true),
);

pub const URL_DECODE: Function = Function {
    name: "urlDecode",
    summary: "Resolves `%XX` escapes, and turns `+` into a space.",
    params: &[Param::FIELD, Param::output("_urldecode")],
    example: "urlDecode(path)",
    plan: |args| {
        text_to_text(args, |text, out| {
            out.push_str(&percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy());
            Some(())
        })
    },
};

pub const URL_ENCODE: Function = Function {
    name: "urlEncode",
    summary: "Escapes all but letters, digits and `*-._` as `%XX`, and turns a space into `+`.",
    params: &[Param::FIELD, Param::output("_urlencode")],
    example: "urlEncode(path)",
    plan: |args| {
        text_to_text(args, |text, out| {
            out.extend(form_urlencoded::byte_serialize(text.as_bytes()));
            Some(())
        })
    },
};

pub const BASE64_ENCODE: Function = Function {
    name: "base64Encode",
    summary: "Encodes a value's UTF-8 as base64.",
    params: &[Param::FIELD, Param::output("_base64Encode")],
    example: "base64Encode(user)",
    plan: |args| {
        text_to_text(args, |text, out| {
            STANDARD.encode_string(text, out);
            Some(())
        })
    },
};

pub const BASE64_DECODE: Function = Function {
    name: "base64Decode",
    summary: "Decodes base64, skipping characters that are foreign to it. Invalid input sets \
              nothing.",
    params: &[Param::FIELD, CHARSET, Param::output("_base64Decode")],
    example: r#"token := "YWRh" | base64Decode(token)"#,
    plan: plan_base64_decode,
};

fn plan_base64_decode(args: &Args) -> Result<Operation, Error> {
    let decode = charset(args)?;
    text_to_text(args, move |text, out| {
        let digits: Vec<u8> = text
            .bytes()
            .filter(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
            .collect();
        if digits.is_empty() && !text.is_empty() {
            return None;
        }
        *out = decode(&FORGIVING_BASE64.decode(&digits).ok()?);
        Some(())
    })
}

pub const PARSE_HEX_STRING: Function = Function {
    name: "parseHexString",
    summary: "Decodes bytes written in hex, skipping a `0x` prefix and anything that is not a hex \
              digit. An odd number of digits sets nothing.",
    params: &[Param::FIELD, CHARSET, Param::output("_parsehexstring")],
    example: r#"title := "0x616461" | parseHexString(title)"#,
    plan: plan_parse_hex_string,
};

fn plan_parse_hex_string(args: &Args) -> Result<Operation, Error> {
    let decode = charset(args)?;
    text_to_text(args, move |text, out| {
        let text = ["0x", "0X"]
            .iter()
            .find_map(|prefix| text.strip_prefix(prefix))
            .unwrap_or(text);
        let digits: Vec<u8> = text.bytes().filter(u8::is_ascii_hexdigit).collect();
        *out = decode(&hex::decode(digits).ok()?);
        Some(())
    })
}

type Decoder = fn(&[u8]) -> String;

fn charset(args: &Args) -> Result<Decoder, Error> {
    args.get("charset").choice::<Decoder>(&[
        ("UTF-8", |bytes| String::from_utf8_lossy(bytes).into()),
        ("UTF-16", |bytes| UTF_16BE.decode(bytes).0.into()),
        ("UTF-16LE", |bytes| {
            UTF_16LE.decode_with_bom_removal(bytes).0.into()
        }),
        ("UTF-16BE", |bytes| {
            UTF_16BE.decode_with_bom_removal(bytes).0.into()
        }),
        ("ISO-8859-1", |bytes| {
            encoding_rs::mem::decode_latin1(bytes).into()
        }),
    ])
}
