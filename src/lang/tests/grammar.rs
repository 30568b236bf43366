use super::parsed;
use crate::lang::ast::*;

#[track_caller]
fn check(query: &str, tree: &str) {
    assert_eq!(pipeline(&parsed(query).pipeline), tree, "{query}");
}

fn joined<T>(items: &[T], separator: &str, show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(separator)
}

fn pipeline(pipeline: &Pipeline) -> String {
    joined(&pipeline.steps, " | ", step)
}

fn step(shown: &Step) -> String {
    match &shown.kind {
        StepKind::Filter(shown) => filter(shown),
        StepKind::Call(shown) => call(shown),
        StepKind::Saved(shown) => format!("${}", call(shown)),
        StepKind::Assign { field, value } => format!("{} := {}", field.text, expr(value)),
        StepKind::Case(branches) => format!("case{{{}}}", joined(branches, "; ", pipeline)),
        StepKind::Match { arms, .. } => {
            format!(
                "match{{{}}}",
                joined(arms, "; ", |arm| format!(
                    "{} => {}",
                    step(&arm.guard),
                    pipeline(&arm.body)
                ))
            )
        }
    }
}

fn filter(shown: &Filter) -> String {
    let pattern = |pattern: &Pattern| match pattern {
        Pattern::Glob(word) => format!("'{}'", word.text),
        Pattern::Regex { source, flags } => format!("/{}/{flags}", source.text),
    };
    match &shown.kind {
        FilterKind::Constant(value) => value.to_string(),
        FilterKind::All(parts) => format!("all({})", joined(parts, " ", filter)),
        FilterKind::Any(parts) => format!("any({})", joined(parts, " ", filter)),
        FilterKind::Not(inner) => format!("!{}", filter(inner)),
        FilterKind::FreeText(text) => pattern(text),
        FilterKind::Field {
            field,
            pattern: value,
        } => format!("{}={}", field.text, pattern(value)),
        FilterKind::Compare { field, op, number } => {
            format!("{op:?}({} {})", field.text, number.text)
        }
    }
}

fn call(call: &Call) -> String {
    let arg = |arg: &Arg| match &arg.name {
        Some(name) => format!("{}={}", name.text, expr(&arg.value)),
        None => expr(&arg.value),
    };
    format!(
        "{}{}({})",
        if call.negated { "!" } else { "" },
        call.name.text,
        joined(&call.args, ", ", arg)
    )
}

/// An expression that is also a plain word shows that word after it, in angle brackets.
fn expr(shown: &Expr) -> String {
    let tree = match &shown.kind {
        ExprKind::Field(name) => {
            assert_eq!(shown.plain.as_ref(), Some(name));
            return name.clone();
        }
        ExprKind::Literal(text) => {
            assert_eq!(shown.plain.as_ref(), Some(text));
            return format!("'{text}'");
        }
        ExprKind::Pattern => String::new(),
        ExprKind::Negate(inner) => format!("-{}", expr(inner)),
        ExprKind::Not(inner) => format!("!{}", expr(inner)),
        ExprKind::Binary(op, left, right) => format!("{op:?}({} {})", expr(left), expr(right)),
        ExprKind::Call(inner) => call(inner),
        ExprKind::List(items) => format!("[{}]", joined(items, ", ", expr)),
        ExprKind::Query(inner) => format!("{{{}}}", pipeline(inner)),
        ExprKind::Assign(name, value) => format!("{} := {}", name.text, expr(value)),
    };
    match &shown.plain {
        Some(plain) => format!("{tree}<{plain}>"),
        None => tree,
    }
}

#[test]
fn pipes_and_trivia() {
    check("", "");
    check(" // nothing", "");
    check("| a | b |", "'a' | 'b'");
    check(
        "\u{feff}a=1\u{a0}|\r\n\u{c} /* two\n lines */ b // end\r\n| c",
        "a='1' | 'b' | 'c'",
    );
    check("a=1// comment", "a='1'");
    check(r#"a="//" b="/*""#, "all(a='//' b='/*')");
    check(
        "a=1\n!in(b) count() $saved()",
        "a='1' | !in(b) | count() | $saved()",
    );
}

#[test]
fn or_binds_tighter_than_and() {
    check("a and b or c", "all('a' any('b' 'c'))");
    check("a OR b c", "all(any('a' 'b') 'c')");
    check("NOT a b", "all(!'a' 'b')");
    check("not(a b) or!c", "any(!all('a' 'b') !'c')");
    check("not ! not a", "!'a'");
    check("error (a or b) and(c)", "all('error' any('a' 'b') 'c')");
    check("error (f=/x,/)", "all('error' f=/x,/)");
    check("n < 42 + 3", "all(Less(n 42) '+' '3')");
}

#[test]
fn keywords_are_names_and_values_elsewhere() {
    check(
        "or=and not!=1 case=like true>1",
        "all(or='and' !not='1' case='like' Greater(true 1))",
    );
    check(
        "not-found android match case",
        "all('not-found' 'android' 'match' 'case')",
    );
    check(r#"true false * "true""#, "all(true false true 'true')");
}

#[test]
fn field_filters() {
    check(
        "host=web-1 ip=10.0.0.1 image=docker/* t=a:b~+",
        "all(host='web-1' ip='10.0.0.1' image='docker/*' t='a:b~+')",
    );
    check(
        r#""pod-name"=* a[0].b!="" #é\%&^@=日本"#,
        r"all(pod-name='*' !a[0].b='' #é\%&^@='日本')",
    );
    check(r#"a="\"\\\n\t\d\\d""#, "a='\"\\\n\t\\d\\d'");
    check(r#"a like b c LIKE "d*""#, "all(a='*b*' c='d*')");
    check(
        r#"a<=-1 b>"2.5" c>=1e-3"#,
        "all(LessOrEqual(a -1) Greater(b 2.5) GreaterOrEqual(c 1e-3))",
    );
}

#[test]
fn regexes() {
    check(r"/a|b/i path!=/^\/api\\/", r"all(/a|b/i !path=/^/api\\/)");
    check(r#"/[^/"]+/gF// comment"#, r#"/[^/"]+/gF"#);
    check(r"(/\Q[\E/)", r"/\Q[\E/");
}

#[test]
fn expressions() {
    check("a:=1", "a := '1'");
    check("h := t/60/60", "h := Divide(Divide(t '60') '60')");
    check(
        "x := a-b*-c % 2",
        "x := Subtract(a Remainder(Multiply(b -c) '2'))",
    );
    check(
        "x := (a + 1.5e-3) * 2 >= !b",
        "x := Compare(GreaterOrEqual)(Multiply(Add(a '1.5e-3') '2') !b)",
    );
    check(
        r#""a b" := array:length ("a[]") - 1 != true"#,
        "a b := NotEqual(Subtract(array:length('a[]') '1') 'true')",
    );
    check("x := a%b /* remainder? */ + 5m", "x := Add(a%b 5m)");
}

#[test]
fn arguments() {
    check(
        "groupBy (function=sum(ms), host,)",
        "groupBy(function=sum(ms), host)",
    );
    check(
        "f(web-1, *x*, a=-1, b=docker/*, c=5m)",
        "f(Subtract(web '1')<web-1>, <*x*>, a=-'1'<-1>, b=<docker/*>, c=5m)",
    );
    check("f(a /* why */, b// why\n)", "f(a, b)");
    check(
        "f(function=([count(), hi := max(x)]), (a:b))",
        "f(function=[count(), hi := max(x)], <a:b>)",
    );
    check("rename([[a[0], x], [b, y]])", "rename([[a[0], x], [b, y]])");
    check(
        r#"eval(a.b = c + 1, "d-e"=f==g)"#,
        "eval(a.b=Add(c '1'), d-e=Equal(f g))",
    );
    check(
        "if(!in(a), then=1, else=if(a!=b))",
        "if(!in(a), then='1', else=if(NotEqual(a b)))",
    );
    check(
        "join({ | a=1 | count() }, where=[{*}, {}], $s())",
        "join({a='1' | count()}, where=[{true}, {}], {$s()})",
    );
}

#[test]
fn shorthands() {
    check("not in(a)", "!in(a)");
    check("a=~!in(values=[b])", "!in(values=[b], field=a)");
    check(
        "[count(), {a | count()}]",
        "stats(function=[count(), {'a' | count()}])",
    );
    check(
        r#"$pkg/sub:name(a="x") | $"a b"()"#,
        "$pkg/sub:name(a='x') | $a b()",
    );
}

#[test]
fn case_and_match() {
    check("case { a | b := 1; *; }", "case{'a' | b := '1'; true}");
    check(
        "f match { a*=>x; /b/i => *; !in(values=c) => y; \"*\" => *; ** => *; true => *; \
         * => *; }",
        "match{f='a*' => 'x'; f=/b/i => true; !in(values=c, field=f) => 'y'; f='*' => true; \
         f='**' => true; true => true; true => true}",
    );
    check("a match(b)", "'a' | match(b)");
}

#[test]
fn parameters_are_always_literals() {
    check(
        "a=?who b=?{who=bo} c=?{x=bo} d=?x e=?{x=\"\"}",
        "all(a='ann' b='ann' c='bo' d='*' e='')",
    );
    check("?sly ?x", "all('x | count()' true)");
    check(
        r#"n > ?"two words" | f([?who], a=?sly) | x := ?{n=2}*3"#,
        "Greater(n 2) | f(['ann'], a='x | count()') | x := Multiply('2' '3')",
    );
}

#[test]
fn spans_cover_what_was_written() {
    let query = parsed(" not (a or b) // why\n| x := (1 + 2) * 3 | ! f( a ) /* end */");
    let steps: Vec<_> = query
        .pipeline
        .steps
        .iter()
        .map(|step| query.written(step.span))
        .collect();
    assert_eq!(steps, ["not (a or b)", "x := (1 + 2) * 3", "! f( a )"]);
}
