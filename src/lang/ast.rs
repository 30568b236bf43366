//! The syntax tree. Parameters (`?name`) are already replaced by their values.

/// A range of bytes in the query's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// Returns the span from the start of this one to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span {
            start: self.start,
            end: last.end,
        }
    }
}

/// A name, or a literal with its quotes and escapes resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub text: String,
    pub span: Span,
}

/// The steps of a query, a subquery or a branch, as they were written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pipeline {
    pub steps: Vec<Step>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub kind: StepKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepKind {
    Filter(Filter),
    /// A function call. `x =~ f()` is read as `f(field=x)`, and `[f(), g()]` as
    /// `stats(function=[f(), g()])`.
    Call(Call),
    /// `x := value`. What this means for a call depends on the function, so the planner decides.
    Assign {
        field: Word,
        value: Expr,
    },
    /// The branches of `case { a; b }`.
    Case(Vec<Pipeline>),
    /// `field match { guard => pipeline }`
    Match {
        field: Word,
        arms: Vec<Arm>,
    },
    /// A call of a saved query: `$name(...)`.
    Saved(Call),
}

/// One `guard => pipeline` of a `match`.
#[derive(Clone, Debug, PartialEq)]
pub struct Arm {
    /// The guard as a step on the matched field: a filter (`true` for a bare `*`), or a call with
    /// `field` supplied.
    pub guard: Step,
    pub body: Pipeline,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    pub kind: FilterKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FilterKind {
    /// `true`, `false`, or `*` alone.
    Constant(bool),
    All(Vec<Filter>),
    Any(Vec<Filter>),
    /// A negation. `f != v` is read as `not f = v`.
    Not(Box<Filter>),
    /// A pattern with no field, such as `"timed out"`.
    FreeText(Pattern),
    /// `f = v`. `f like v` is read as `f = *v*` where `v` has no `*`, and as `f = v` where it has.
    Field {
        field: Word,
        pattern: Pattern,
    },
    /// A comparison with a number, such as `f < 5`. The planner checks that `number` is one.
    Compare {
        field: Word,
        op: Comparison,
        number: Word,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    /// Text in which `*` stands for any run of characters.
    Glob(Word),
    /// `/source/flags`
    Regex { source: Word, flags: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub name: Word,
    pub args: Vec<Arg>,
    /// Whether the step is `!f()`, `not f()` or `x =~ !f()`. Inside an expression, `!` is
    /// [`ExprKind::Not`].
    pub negated: bool,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Arg {
    pub name: Option<Word>,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The text, where a whole argument or list item is one string, parameter or unquoted pattern.
    /// `web-1` is both this and a subtraction; the parameter that it is bound to picks the reading.
    pub plain: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// A bare word that is not a number, `true` or `false`.
    Field(String),
    /// A string, a number as it was spelt, `true`, `false`, or a parameter's value.
    Literal(String),
    /// An unquoted pattern with no reading as an expression, such as `*x*`. Its text is in
    /// [`Expr::plain`].
    Pattern,
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Call(Call),
    List(Vec<Expr>),
    /// `{ pipeline }`
    Query(Pipeline),
    /// `name := value`, as an argument or list item.
    Assign(Word, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Compare(Comparison),
}
