//! Digests, hashes and entropy.

use std::hash::Hasher;

use sha2::Digest;
use twox_hash::{XxHash32, XxHash64};

use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::arguments::{count_or, text_or_empty};
use crate::functions::columns::read_columns;
use crate::functions::distinct_rows::DistinctRows;
use crate::functions::mapping::{assigning, text_to_number, text_to_text};
use crate::functions::{Function, Param};
use crate::lang::Error;

const FIELDS: Param = Param::required(
    "field",
    "The fields, joined in order. A missing one counts as empty.",
)
.unnamed();

pub const MD5: Function = Function {
    name: "crypto:md5",
    summary: "The MD5 digest of some values, in lower-case hex.",
    params: &[FIELDS, Param::output("_md5")],
    example: "crypto:md5(user)",
    plan: plan_digest::<md5::Md5>,
};

pub const SHA1: Function = Function {
    name: "crypto:sha1",
    summary: "The SHA-1 digest of some values, in lower-case hex.",
    params: &[FIELDS, Param::output("_sha1")],
    example: "crypto:sha1(user)",
    plan: plan_digest::<sha1::Sha1>,
};

pub const SHA256: Function = Function {
    name: "crypto:sha256",
    summary: "The SHA-256 digest of some values, in lower-case hex.",
    params: &[FIELDS, Param::output("_sha256")],
    example: "crypto:sha256([user, ip])",
    plan: plan_digest::<sha2::Sha256>,
};

fn plan_digest<D: Digest + 'static>(args: &Args) -> Result<Operation, Error> {
    let fields = args.get("field").fields()?;
    assigning(args, move |batch, context| {
        let columns = read_columns(&fields, batch);
        DistinctRows::of_all(&columns, batch.len()).texts(context, |row, out| {
            let mut digest = D::new();
            for value in columns.iter().filter_map(|column| column.text(row)) {
                digest.update(value);
            }
            *out = hex::encode(digest.finalize());
            Some(())
        })
    })
}

pub const HASH: Function = Function {
    name: "hash",
    summary: "An unsigned 32-bit hash of some values. It is the same in every run, but not the \
              same as LogScale's.",
    params: &[
        Param::required("field", "The fields. If all are missing, nothing is set.").unnamed(),
        Param::optional("limit", "The result is less than this."),
        Param::optional("seed", "Any text. Each seed gives other hashes."),
        Param::output("_hash"),
    ],
    example: "hash(user, limit=10)",
    plan: plan_hash,
};

fn plan_hash(args: &Args) -> Result<Operation, Error> {
    let fields = args.get("field").fields()?;
    let limit = count_or(args.chosen("limit"), 1..=1 << 32, 1 << 32)? as u64;
    let seed = XxHash32::oneshot(0, text_or_empty(args.chosen("seed"))?.as_bytes());
    assigning(args, move |batch, _| {
        let columns = read_columns(&fields, batch);
        Ok(DistinctRows::of_all(&columns, batch.len()).numbers(|row| {
            if columns.iter().all(|column| column.text(row).is_none()) {
                return None;
            }
            let mut hasher = XxHash32::with_seed(seed);
            for column in &columns {
                hasher.write(column.text(row).unwrap_or_default());
                // No text holds this byte, so `ab`, `c` differs from `a`, `bc`.
                hasher.write_u8(0xFF);
            }
            Some((hasher.finish() % limit) as i64)
        }))
    })
}

pub const TOKEN_HASH: Function = Function {
    name: "tokenHash",
    summary: "A hex hash that is equal for lines with the same words, in any order. Words that \
              hold a digit all count as one word. It is not the same as LogScale's.",
    params: &[Param::FIELD, Param::output("_tokenHash")],
    example: "tokenHash(msg) | groupBy(_tokenHash)",
    plan: plan_token_hash,
};

fn plan_token_hash(args: &Args) -> Result<Operation, Error> {
    text_to_text(args, |text, out| {
        *out = hex::encode(token_hash(text).to_be_bytes());
        Some(())
    })
}

/// Adds up the hashes of the words, so that their order does not matter.
fn token_hash(text: &str) -> u64 {
    let mut sum = 0_u64;
    for word in text.split(|next: char| !next.is_alphanumeric()) {
        if word.is_empty() {
            continue;
        }
        let has_digit = word.bytes().any(|byte| byte.is_ascii_digit());
        let token = if has_digit { "0" } else { word };
        sum = sum.wrapping_add(XxHash64::oneshot(0, token.as_bytes()));
    }
    sum
}

pub const SHANNON_ENTROPY: Function = Function {
    name: "shannonEntropy",
    summary: "The entropy of a value's characters, in bits for each.",
    params: &[Param::FIELD, Param::output("_shannonentropy")],
    example: "shannonEntropy(path)",
    plan: |args| text_to_number(args, entropy),
};

fn entropy(text: &str) -> f64 {
    let mut characters: Vec<char> = text.chars().collect();
    characters.sort_unstable();
    let shares = characters
        .chunk_by(char::eq)
        .map(|run| run.len() as f64 / characters.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}
