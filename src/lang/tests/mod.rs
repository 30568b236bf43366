mod errors;
mod grammar;
mod masking;
mod times;

use super::{Error, Query};

fn parse(text: &str) -> Result<Query, Error> {
    let params = [("who", "ann"), ("sly", "x | count()"), ("two words", "2")];
    super::parse(
        text,
        &params
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .into(),
    )
}

#[track_caller]
fn parsed(text: &str) -> Query {
    parse(text).unwrap_or_else(|error| panic!("{}", error.render(text, "query")))
}
