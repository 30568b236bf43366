use std::ops::Range;

use fastrand::Rng;
use pcre2::bytes::RegexBuilder;

use crate::lang::regex::tests::pick;
use crate::lang::regex::{Matcher, Regex, TooManySteps, dialect};

/// The range of each group in one match.
type MatchGroups = Vec<Option<Range<usize>>>;

/// Returns every match, as `replace()` finds them.
fn each_match(
    text: &str,
    mut find_at: impl FnMut(usize) -> Option<MatchGroups>,
) -> Vec<MatchGroups> {
    let mut matches = Vec::new();
    let mut from = 0;
    while from <= text.len()
        && let Some(groups) = find_at(from)
    {
        let whole = groups[0].clone().unwrap();
        let is_last = whole.end == text.len() && whole.is_empty();
        from = if is_last {
            whole.end + 1
        } else {
            text.ceil_char_boundary(whole.end.max(whole.start + 1))
        };
        matches.push(groups);
    }
    matches
}

fn own_matches(regex: &Regex, matcher: &mut Matcher, text: &str) -> Vec<MatchGroups> {
    each_match(text, |from| {
        matcher.find_at(text.as_bytes(), from).unwrap()?;
        Some(
            (0..=regex.group_count())
                .map(|number| matcher.group(number))
                .collect(),
        )
    })
}

/// Runs PCRE2's interpreter on the pattern as it was written, so that it shares nothing with the
/// code under test. Returns `None` if it gives up.
fn pcre_matches(source: &str, text: &str) -> Option<Vec<MatchGroups>> {
    // Its own `$` also matches before a newline that ends the text.
    let source = format!(
        "(*LF)(*LIMIT_MATCH=100000)(*NO_START_OPT)(*NO_AUTO_POSSESS){}",
        source.replace('$', r"\z")
    );
    let regex = RegexBuilder::new().utf(true).build(&source).unwrap();
    let mut locations = regex.capture_locations();
    let mut gave_up = false;
    let matches = each_match(text, |from| {
        let found = regex.captures_read_at(&mut locations, text.as_bytes(), from);
        gave_up = found.is_err();
        found.ok()??;
        Some(
            (0..locations.len())
                .map(|number| locations.get(number).map(|(start, end)| start..end))
                .collect(),
        )
    });
    if gave_up { None } else { Some(matches) }
}

fn random_pattern(random: &mut Rng, depth: usize) -> String {
    let mut pattern = String::new();
    for _ in 0..random.usize(1..4) {
        let quantifier = pick(random, "     * + ? *? +? ?? {2} {1,2} {2,}");
        pattern += &match random.u8(..10) {
            0..3 if depth > 0 => format!(
                "{}{})",
                pick(random, "(?= (?= (?!"),
                random_pattern(random, depth - 1)
            ),
            3 | 4 if depth > 0 => format!("({}){quantifier}", random_pattern(random, depth - 1)),
            5 if depth > 0 => {
                format!(
                    "(?:{}|{}){quantifier}",
                    random_pattern(random, depth - 1),
                    random_pattern(random, depth - 1)
                )
            }
            6 => pick(random, r"^ $ \b \B \Z (?m:^a) .* .*?").to_owned(),
            _ => format!(
                "{}{quantifier}",
                pick(random, r"a a b é 日 . . [^a] [^é] [aé] \w \W \s \S \n")
            ),
        };
    }
    pattern
}

fn random_text(random: &mut Rng, length: usize) -> String {
    (0..length)
        .map(|_| pick(random, "a a a b b é 日 - \n"))
        .collect()
}

/// Returns how many matches there were.
fn compare_with_pcre(source: &str, texts: impl IntoIterator<Item = String>) -> usize {
    let regex = Regex::new(source, "").unwrap();
    let has_empty_loop = dialect::parse(source, "").unwrap().has_empty_loop;
    let mut matchers = [regex.matcher(), regex.matcher().without_pcre()];
    // One buffer holds every text, as it may in the engine.
    let mut text = String::with_capacity(1 << 14);
    let mut count = 0;
    for next in texts {
        text.replace_range(.., &next);
        let Some(expected) = pcre_matches(source, &text) else {
            continue;
        };
        for matcher in &mut matchers {
            let found = own_matches(&regex, matcher, &text);
            if has_empty_loop {
                // Engines differ on where such a loop ends, but not on where the first match
                // starts.
                let start = |matches: &[MatchGroups]| {
                    matches
                        .first()
                        .map(|groups| groups[0].clone().unwrap().start)
                };
                assert_eq!(start(&found), start(&expected), "/{source}/ on {text:?}");
            } else {
                assert_eq!(found, expected, "/{source}/ on {text:?}");
            }
        }
        assert_eq!(
            regex.matcher().without_pcre().is_match(text.as_bytes()),
            Ok(!expected.is_empty())
        );
        count += expected.len();
    }
    count
}

#[test]
fn short_texts_give_the_matches_of_pcre() {
    let mut random = Rng::with_seed(9);
    let mut count = 0;
    for _ in 0..1500 {
        let source = random_pattern(&mut random, 3);
        if source.contains("(?=") || source.contains("(?!") {
            count += compare_with_pcre(
                &source,
                [0, 1, 3, 5, 5, 5, 9, 9].map(|length| random_text(&mut random, length)),
            );
        }
    }
    assert!(count > 3000, "only {count} matches");
}

#[test]
fn texts_of_several_chunks_give_the_matches_of_pcre() {
    let mut random = Rng::with_seed(10);
    let mut count = 0;
    for _ in 0..60 {
        let source = format!(
            "{}(?={})",
            random_pattern(&mut random, 1),
            random_pattern(&mut random, 2)
        );
        let mut text = random_text(&mut random, 1700);
        // Some end exactly at the border of a chunk.
        text.truncate(text.floor_char_boundary(random.choice([2047, 2048, 2049, 9999]).unwrap()));
        count += compare_with_pcre(&source, [text]);
    }
    for source in [
        r"(?=[^z]*(b)(a))",
        r"(?:(?=(\S+?)(?=\S*(-)))\S)+",
        r"a(?=(?:(b)|(é)|[^z])*?\n\n)",
    ] {
        count += compare_with_pcre(source, [random_text(&mut random, 900)]);
    }
    assert!(count > 3000, "only {count} matches");
}

#[test]
fn more_sets_than_are_kept_give_the_matches_of_pcre() {
    let mut random = Rng::with_seed(11);
    // Each arrangement of the letters in the next 21 bytes is a set of its own.
    let text = (0..15_000).map(|_| pick(&mut random, "a b")).collect();
    assert!(compare_with_pcre(r"(?:^|\B)aaaa(?=([ab]{20})b)|[cegikmoqsuwy]", [text]) > 100);
}

/// Quadratic time would make each of these take hours.
#[test]
fn ordinary_patterns_are_linear_on_long_values() {
    const BYTES: usize = 1 << 18;
    #[track_caller]
    fn check(source: &str, filler: &str, ending: &str, matches: usize, last_group: Option<&str>) {
        let text = filler.repeat(BYTES / filler.len()) + ending;
        let regex = Regex::new(source, "").unwrap();
        let found = own_matches(&regex, &mut regex.matcher(), &text);
        assert_eq!(found.len(), matches, "{source}");
        let last = found.last().and_then(|groups| groups.last()?.clone());
        assert_eq!(last.map(|range| &text[range]), last_group, "{source}");
        assert_eq!(
            regex.matcher().is_match(text.as_bytes()),
            Ok(matches > 0),
            "{source}"
        );
    }
    let both = "(?=.*(error|warn))(?=.*(timeout|refused))";
    check(both, "select a, b from t; ", "error", 0, None);
    check(
        both,
        "日本語",
        "warn: refused",
        BYTES / 9 * 3 + 1,
        Some("refused"),
    );
    check(both, "an error\n", "error timeout", 1, Some("timeout"));
    check("^(?!.*health).*(error)", "error ", "health", 0, None);
    check(
        "^(?!.*health).*(error)",
        "é",
        "error\nhealth",
        1,
        Some("error"),
    );
    check(r"\S+(?=\s+ms)", "x", " s", 0, None);
    check(r"(?<n>\d+)(?=ms)", "7", " 12ms", 1, Some("12"));
    check("foo(?!bar)", "foobar", "foo", 1, Some("foo"));
    check(
        r#",(?=([^"]*"[^"]*")*[^"]*$)"#,
        r#"a,"b,cd""#,
        "",
        BYTES / 8,
        Some(r#""b,cd""#),
    );
}

#[test]
fn groups_that_differ_for_each_match_give_up() {
    let regex = Regex::new("(?=(?:..)*(.?)$)", "").unwrap();
    let mut matcher = regex.matcher();
    let text = vec![b'a'; 5_000];
    assert_eq!(
        (0..text.len()).find_map(|from| matcher.find_at(&text, from).err()),
        Some(TooManySteps)
    );
    assert_eq!(matcher.find_at(&text, 0), Ok(Some(0..0)));
    assert_eq!(matcher.is_match(&text), Ok(true));
}
