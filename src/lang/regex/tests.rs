use std::ops::Range;

use super::lookahead::Automaton;
use super::{FallbackEngine, Matcher, Regex, dialect};

#[track_caller]
fn check(source: &str, flags: &str, text: &str, expected: Option<&str>) {
    let regex = Regex::new(source, flags).unwrap();
    for mut matcher in [regex.matcher(), regex.matcher().without_pcre()] {
        assert_eq!(
            matcher
                .find_at(text.as_bytes(), 0)
                .unwrap()
                .map(|found| &text[found]),
            expected,
            "{source}"
        );
        assert_eq!(
            matcher.is_match(text.as_bytes()),
            Ok(expected.is_some()),
            "{source}"
        );
    }
}

#[test]
fn flags() {
    check("straße", "iF", "STRAßE", Some("STRAßE"));
    check("é[^a]", "i", "ÉAÉb", Some("Éb"));
    check("a(?i)b|c", "", "Ab C", Some("C"));
    check("(?i:a)b(?-i)c", "", "AB Abc", Some("Abc"));
    check("^b$", "", "a\nb", None);
    check("^b$", "m", "a\nb\nc", Some("b"));
    check("a.b", "", "a\nb", None);
    check("a.b", "d", "a\nb", Some("a\nb"));
    check("(?s)a.b", "", "a\nb", Some("a\nb"));
}

#[test]
fn classes_are_ascii_but_take_whole_characters() {
    check(r"\d+|\w+", "", "٣é_a1", Some("_a1"));
    check(r"\s", "", "\u{a0}\x0B", Some("\x0B"));
    check(r"\ba\b", "", "ba éaé", Some("a"));
    check(r"^.[^a]\W$", "", "é日😀", Some("é日😀"));
    check(".+?", "", "日本", Some("日"));
    check("[à-ü]+", "", "aéèz", Some("éè"));
}

#[test]
fn escapes_and_leniencies() {
    check(r"\Qa.*[\E+\\Q", "", r"ab a.*[[\Q", Some(r"a.*[[\Q"));
    check(
        r"\x41\u00e9\x{1F600}\uD83D\uDE00\0101\101\t\cA",
        "",
        "Aé😀😀AA\t\x01",
        Some("Aé😀😀AA\t\x01"),
    );
    check(r#"\<\"\-\_\/\ \>"#, "", "<\"-_/ >", Some("<\"-_/ >"));
    check(
        r#"{"a":{,2}}]x{2}"#,
        "",
        r#"{"a":{,2}}]xx"#,
        Some(r#"{"a":{,2}}]xx"#),
    );
    check(
        r"[][]+[\w-.]+[+-\d]+[a&&b~~-]+",
        "",
        "[]a-.1-&~-",
        Some("[]a-.1-&~-"),
    );
}

#[test]
fn lookahead() {
    check(r"\w+(?=;)", "", "ab cd;", Some("cd"));
    check("^/api/(?!users)", "", "/api/users", None);
    check("^(?=.*b)(?!.*z).", "", "ab", Some("a"));
    check(r"b\Z", "", "b\nab\n", Some("b"));
    check(r"b\z", "", "b\n", None);
}

#[test]
fn captures() {
    let regex = Regex::new("(x){0}(?<@a.b>a)(?=(?P<#c>.))|(?<@a.b>b)(z)?", "").unwrap();
    assert_eq!(regex.names(), ["@a.b", "#c"]);
    let mut matcher = regex.matcher();
    let mut check = |start, expected: [Option<Range<usize>>; 4]| {
        matcher.find_at(b"ab", start).unwrap();
        assert_eq!(
            [
                matcher.named(0),
                matcher.named(1),
                matcher.group(2),
                matcher.group(9)
            ],
            expected
        );
    };
    check(0, [Some(0..1), Some(1..2), Some(0..1), None]);
    check(1, [Some(1..2), None, None, None]);
    check(3, [None, None, None, None]);
}

#[test]
fn required_literals() {
    let check = |source, expected: &[&str]| {
        assert_eq!(
            Regex::new(source, "").unwrap().required_literals(),
            expected
        )
    };
    check(
        r#""(?<m>[A-Z]+) \S+ HTTP/1\.1" (ok)+"#,
        &[" HTTP/1.1\" ", "ok", " ", "\""],
    );
    check("(?i)retry 3", &[" 3"]);
    check("(?!no)(maybe)?(this|other)", &[]);
}

#[test]
fn literal_choices() {
    let check = |source, expected: &[&str], ignores_case| {
        let regex = Regex::new(source, "").unwrap();
        let choices = regex.literal_choices().unwrap();
        let texts: Vec<_> = choices
            .any_of
            .iter()
            .map(|text| str::from_utf8(text).unwrap())
            .collect();
        assert_eq!(texts, expected, "{source}");
        assert_eq!(choices.ignores_case, ignores_case, "{source}");
    };
    check("(GET|POST) /api", &[" /api"], false);
    check(r"(GET|POST)\s", &["GET", "POST"], false);
    check(r"(?i)Retry 3\d", &["retry 3"], true);
    check("WARN|(?i:error)", &["warn", "error"], true);
    for source in [r"GET|\d", "(?=error)", "aa|bb|cc|dd|ee|ff|gg|hh|ii"] {
        assert!(Regex::new(source, "").unwrap().literal_choices().is_none());
    }
}

#[test]
fn refusals() {
    let check = |source: &str, flags, advice| {
        let message = Regex::new(source, flags).unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
    };
    check("a", "g", "unknown regex flag `g`");
    check("(?<=a)b", "", "lookbehind");
    check("(?>a)", "", "atomic");
    check("a++", "", "possessive");
    check(r"(a)\1", "", "backreferences");
    check(r"\p{L}", "", r"`\p`");
    check("[[:alpha:]]", "", "[:name:]");
    check("*a", "", "nothing for `*`");
    check("(a", "", "never closed");
    check("[a", "", "never closed");
    check("a)", "", "closes nothing");
    check("[z-a]", "", "backwards");
    check(r"C:\users", "", r"malformed `\u`");
    check("(a{999}){999}", "", "too large");
    check("(?=(a{999}b){9999})", "", "too large");
    check(&"(".repeat(999), "", "nested");
    check(&"a".repeat(99_999), "", "longer");
}

#[test]
fn hard_searches_end() {
    let find = |source, text: &str| {
        Regex::new(source, "")
            .unwrap()
            .matcher()
            .find_at(text.as_bytes(), 0)
    };
    let short = "a".repeat(60) + "!b";
    let long = "a".repeat(1 << 20) + "!b";
    assert_eq!(find("(a+)+b|!", &short), Ok(Some(60..61)));
    assert_eq!(find(r"(\w+)\d", &long), Ok(None));
    assert_eq!(find("^(?!.*z)a", &long), Ok(Some(0..1)));
    assert_eq!(find("(?!a)!", &long), Ok(Some(1 << 20..(1 << 20) + 1)));
    assert_eq!(find("(a+)+(?=b)", &short), Ok(None));
    assert_eq!(find(r"(?=\w*)(?=.*z)", &long), Ok(None));
}

pub(super) fn pick<'a>(random: &mut fastrand::Rng, choices: &'a str) -> &'a str {
    random
        .choice(choices.split(' ').collect::<Vec<_>>())
        .unwrap()
}

fn random_pattern(random: &mut fastrand::Rng, depth: usize) -> String {
    let part = |random: &mut fastrand::Rng| {
        let atom = match random.u8(..8) {
            0 if depth > 0 => format!("({})", random_pattern(random, depth - 1)),
            1 if depth > 0 => {
                format!(
                    "(?:{}|{})",
                    random_pattern(random, depth - 1),
                    random_pattern(random, depth - 1)
                )
            }
            _ => pick(random, r"a b é 日 . . [^a] [^é] [aé] \w \W \s \n ^ $ \b \B").to_owned(),
        };
        atom + pick(random, "     * + ? *? +? ?? {2} {0} {1,2} {2,}")
    };
    (0..random.usize(1..4)).map(|_| part(random)).collect()
}

#[test]
fn the_engines_agree() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..600 {
        let source = random_pattern(&mut random, 2);
        let flags = pick(&mut random, "  i m d");
        let regex = Regex::new(&source, flags).unwrap();
        let automaton = Automaton::new(&dialect::parse(&source, flags).unwrap().hir).unwrap();
        let backward = Regex {
            pcre: None,
            fallback: FallbackEngine::Lookahead(automaton),
            ..Regex::new(&source, flags).unwrap()
        };
        for _ in 0..12 {
            let text: String = (0..random.usize(..7))
                .map(|_| pick(&mut random, "a a b A é É 日 - \n"))
                .collect();
            let start = text.floor_char_boundary(random.usize(..3));
            let answer = |mut matcher: Matcher<'_>| {
                let matches = matcher.is_match(text.as_bytes());
                let found = matcher.find_at(text.as_bytes(), start);
                assert!(
                    start > 0 || matches == Ok(matcher.group(0).is_some()),
                    "/{source}/{flags} on {text:?}"
                );
                (found, [1, 2, 3, 4].map(|number| matcher.group(number)))
            };
            let linear = answer(regex.matcher().without_pcre());
            assert_eq!(
                answer(regex.matcher()),
                linear,
                "/{source}/{flags} on {text:?} from {start}"
            );
            assert_eq!(
                answer(backward.matcher()),
                linear,
                "/{source}/{flags} on {text:?} from {start}"
            );
            let (found, _groups) = linear;
            if let Some(found) = found.unwrap() {
                for literal in regex.required_literals() {
                    assert!(
                        text[found.clone()].contains(literal),
                        "/{source}/{flags} on {text:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn any_pattern_compiles_or_is_refused() {
    let mut random = fastrand::Rng::with_seed(8);
    let pieces = r"a é ( ) (? (?= (?<n> < > [ ] ^ - { } , 1 0 \ \ Q E u x c d * + ? | : i";
    for _ in 0..5000 {
        let source: String = (0..random.usize(..7))
            .map(|_| pick(&mut random, pieces))
            .collect();
        if let Ok(regex) = Regex::new(&source, "") {
            regex.matcher().find_at("aé1".as_bytes(), 0).unwrap();
        }
    }
}
