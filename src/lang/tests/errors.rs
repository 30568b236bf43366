use super::{parse, parsed};
use crate::lang::ast::Span;
use crate::lang::{Error, MAX_NESTING, MAX_QUERY_BYTES, nearest};

/// The error must underline `spot`, and its message or help must hold `advice`.
#[track_caller]
fn check(query: &str, spot: &str, advice: &str) {
    let error = parse(query).expect_err(query);
    let said = format!("{} {}", error.message, error.help.unwrap_or_default());
    assert_eq!(&query[error.span.start..error.span.end], spot, "{said}");
    assert!(said.contains(advice), "{said}");
}

#[test]
fn habits_from_other_languages() {
    check("pod-name=*", "pod-name", r#"write "pod-name""#);
    check("a='b'", "'", "double quotes");
    check("f(a=“b”)", "“", "double quotes");
    check("a==1", "==", "compares with `=`");
    check("a<>1", "<>", "`!=`");
    check("a=>1", "=>", "`>=`");
    check("a=1 && b=2", "&&", "`and`");
    check("a=1 || b=2", "||", "`or`");
    check("a=1, b=2", ",", "in(");
    check("a=(b or c)", "(", "in(a, values=");
    check("a =~ /b/", "/", "f = /regex/");
    check("a !~ b", "!~", "!= /regex/");
    check("a not like b", "like", "not f like v");
    check("/a/s", "s", "`d`");
    check("if(a>1 and b>1)", "and", "between filters");
}

#[test]
fn missing_quotes() {
    check(
        "url=http://host/a | count()",
        "http://host/a",
        r#"write "http://host/a""#,
    );
    check("f(http://host)", "http://host", "comment");
    check("url=page?id", "page?id", "parameter");
    check("path=/api/users", "users", r#""/api/users""#);
    check("a=b=c", "=", "double quotes");
    check("a := /x/i", "/", "only a filter");
}

#[test]
fn unclosed() {
    check("a=\"b\n| c=\"d\"", "\"", "string is never closed");
    check("a=/b", "/", "regex is never closed");
    check("x := a /* b", "/*", "comment is never closed");
    check("a /* b", "/*", "comment is never closed");
    check("(a or b", "(", "add a `)`");
    check("f([a, b", "[", "add a `]`");
    check("case { a; b", "{", "add a `}`");
    check("f(a | g()", "|", "`,` or `)`");
    check("f(a))", ")", "nothing is open");
    check("a= // b", "", "the query ends here");
}

#[test]
fn misplaced() {
    check("a=1 or in(b)", "in", "case {");
    check("in(b) or a=1", "or", "case {");
    check("a=lower(b)", "lower(", "a := lower(");
    check("400 > status", "status", "`status < 400`");
    check("a >= b", "b", "test(a >= b)");
    check("a > 5ms", "5ms", "no unit");
    check("a=1\nb := 2", ":=", "step of its own");
    check("a | | b", "|", "expected a filter");
    check("a or", "", "expected a filter");
    check("x := a < b < c", "<", "expected `|`");
    check("case { }", "{ }", "at least one");
    check("a match { b; }", ";", "`=>`");
}

#[test]
fn deep_nesting_is_refused_before_the_stack_runs_out() {
    let shapes = [
        ("", "(", "a", ")"),
        ("x := ", "(", "a", ")"),
        ("x := ", "-", "a", ""),
        ("x := ", "a + ", "a", ""),
        ("", "f(", "a", ")"),
        ("", "f(a=x := ", "g()", ")"),
        ("", "[", "a", "]"),
        ("", "case { ", "a", "}"),
        ("", "a match { b => ", "a", "}"),
        ("", "a (b or ", "c", ")"),
    ];
    for (start, open, middle, close) in shapes {
        let nest = |depth| {
            format!(
                "{start}{}{middle}{}",
                open.repeat(depth),
                close.repeat(depth)
            )
        };
        parsed(&nest(MAX_NESTING - 1));
        assert!(
            parse(&nest(10_000)).unwrap_err().message.contains("nested"),
            "{open}"
        );
    }
    let sums_of_sums = format!("x := {}a{}", "(".repeat(50), ")+a+a+a".repeat(50));
    assert!(parse(&sums_of_sums).unwrap_err().message.contains("nested"));
}

#[test]
fn long_flat_queries_parse_up_to_the_limit() {
    for piece in ["not ", "a or ", "a ", "f() | ", "/* */", "a+"] {
        parsed(&format!(
            "f({{{}a}})",
            piece.repeat(MAX_QUERY_BYTES / piece.len() - 6)
        ));
    }
    assert!(
        parse(&"é".repeat(MAX_QUERY_BYTES))
            .unwrap_err()
            .message
            .contains("longer")
    );
}

#[test]
fn any_text_parses_or_gives_an_error_that_renders() {
    let pieces: Vec<_> = "a f( ( ) [ ] { } | , ; = == != =~ := => < ! not or like case match \" / \
                          /* */ // \\ * - ? $ 1 1e é “ \n \r \0"
        .split(' ')
        .chain([" "; 6])
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(1..9))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        match parse(&text) {
            Ok(query) => drop(query.masked(query.pipeline.span, &[])),
            Err(error) => assert!(!error.render(&text, "query").contains(['\0', '\r'])),
        }
    }
}

#[test]
fn rendering_shows_the_line_and_the_spot() {
    let text = "é=1\r\n\t| pod-name=*\r\n| count()";
    let expected = r#"query "q", line 2, column 4: the field name `pod-name` needs quotes
  |
2 |  | pod-name=*
  |    ^^^^^^^^
  |
  = help: write "pod-name"; arithmetic goes in `test()` or after `:=`"#;
    assert_eq!(
        parse(text).unwrap_err().render(text, "query \"q\""),
        expected
    );
}

#[test]
fn rendering_cuts_a_huge_line() {
    let text = format!("{0}\u{1b}[2J{0}", "é ".repeat(9000));
    let shown = parse(&text).unwrap_err().render(&text, "query");
    assert!(
        shown.contains("column 18001") && shown.len() < 600 && !shown.contains('\u{1b}'),
        "{shown}"
    );
    Error::new(Span { start: 1, end: 99 }, "a span that does not fit").render("é", "query");
}

#[test]
fn nearest_names() {
    let check = |word, expected| {
        assert_eq!(
            nearest(word, ["groupBy", "count", "sum", "sort", "percentile"]),
            expected
        )
    };
    check("groupby_", Some("groupBy"));
    check("CUONT", Some("count"));
    check("srot", Some("sort"));
    check("percent", Some("percentile"));
    check("where", None);
}
