use super::parsed;
use crate::lang::ast::Span;

/// The spans to keep are the first places where each of `kept` is written.
#[track_caller]
fn check(text: &str, kept: &[&str], expected: &str) {
    let span_of = |part: &&str| {
        let start = text.find(part).unwrap();
        Span {
            start,
            end: start + part.len(),
        }
    };
    let kept: Vec<_> = kept.iter().map(span_of).collect();
    assert_eq!(parsed(text).masked(span_of(&text), &kept), expected);
}

#[test]
fn literals_are_hidden() {
    check(
        r#"ann "a b" /c/i user=bo* "d-e"!=* n>5 f like g"#,
        &[],
        r#"? ? ? user=? "d-e"!=* n>? f like ?"#,
    );
    check(
        "a=?who b=?{x=secret} ?{y=\"secret\"}",
        &[],
        "a=?who b=?{x=?} ?{y=?}",
    );
    check(
        r#"x := a * 2 + "b" - 10.0.0.1 / ann@example.com"#,
        &[],
        "x := a * ? + ? - ? / ?",
    );
    check(
        "in(f, values=[ann, web-1, *x*]) | test(a == bo)",
        &[],
        "in(?, values=[?, ?, ?]) | test(? == ?)",
    );
    check(
        "f match { ann => x := 1; * => * } | $s(a=b)",
        &[],
        "f match { ? => x := ?; * => * } | $s(a=?)",
    );
    check(
        "join({user=ann | x := bo}, field=id)",
        &[],
        "join({user=? | x := ?}, field=?)",
    );
}

#[test]
fn comments_are_removed() {
    check(
        "/* ann */ a=1 // bo\n| f(/* cy */) // di",
        &[],
        "a=?\n| f( )",
    );
}

#[test]
fn kept_spans_stay_but_for_their_comments() {
    check(
        "sort([a, /* bo */ b], order=asc, limit=5)",
        &["asc", "[a, /* bo */ b]"],
        "sort([a, b], order=asc, limit=?)",
    );
    check("f(secret)", &["sec"], "f(?)");
}

#[test]
fn a_span_that_cuts_a_literal_still_hides_it() {
    assert_eq!(
        parsed("a=secret b").masked(Span { start: 4, end: 6 }, &[]),
        "?"
    );
}
