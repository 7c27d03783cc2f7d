//! Works out C's integer expressions: in `#if`, in `--where`, and in sizes.

use super::lexer::{self, Token, TokenKind};

const DEEPEST: usize = 200;
/// The operators that bind most loosely come first.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Each completes a sentence that starts with the expression.
#[derive(Debug, PartialEq, derive_more::Display)]
pub enum NoValue {
    #[display("is not an expression of whole numbers, as C writes it")]
    NotArithmetic,
    #[display("names {_0}, which is no --param")]
    UnknownName(String),
    #[display("overflows, or divides by zero")]
    Overflow,
}

type Names<'a> = &'a dyn Fn(&str) -> Option<i64>;

pub fn evaluate(expression: &str, value_of: Names) -> Result<i64, NoValue> {
    evaluate_tokens(&lexer::tokens(expression), value_of)
}

pub fn evaluate_tokens(tokens: &[Token], value_of: Names) -> Result<i64, NoValue> {
    let mut reader = Reader { rest: tokens, value_of, depth: 0 };
    let value = reader.conditional()?;
    if !reader.rest.is_empty() {
        return Err(NoValue::NotArithmetic);
    }
    value.number.ok_or(NoValue::Overflow)
}

/// A value has 64 bits, as in the preprocessor.
#[derive(Clone, Copy)]
struct Value {
    /// `None` after an overflow, which is no error in an operand that C leaves out.
    number: Option<i64>,
    is_unsigned: bool,
}

impl Value {
    fn signed(number: Option<impl Into<i64>>) -> Self {
        Self { number: number.map(Into::into), is_unsigned: false }
    }
}

struct Reader<'a> {
    rest: &'a [Token],
    value_of: Names<'a>,
    depth: usize,
}

impl Reader<'_> {
    fn take(&mut self, mark: &str) -> bool {
        self.rest.first().is_some_and(|next| next.is(mark)) && self.rest.split_off_first().is_some()
    }

    fn nested(&mut self, read: fn(&mut Self) -> Result<Value, NoValue>) -> Result<Value, NoValue> {
        self.depth += 1;
        let value = if self.depth < DEEPEST { read(self) } else { Err(NoValue::NotArithmetic) };
        self.depth -= 1;
        value
    }

    fn up_to(&mut self, mark: &str) -> Result<Value, NoValue> {
        let value = self.nested(Self::conditional)?;
        if self.take(mark) { Ok(value) } else { Err(NoValue::NotArithmetic) }
    }

    fn conditional(&mut self) -> Result<Value, NoValue> {
        let condition = self.binary(0)?;
        if !self.take("?") {
            return Ok(condition);
        }
        let yes = self.up_to(":")?;
        let no = self.nested(Self::conditional)?;
        let number = condition.number.and_then(|holds| if holds != 0 { yes.number } else { no.number });
        Ok(Value { number, is_unsigned: yes.is_unsigned || no.is_unsigned })
    }

    fn binary(&mut self, level: usize) -> Result<Value, NoValue> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.take(operator)) {
            left = combine(left, operator, self.binary(level + 1)?);
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Value, NoValue> {
        let token = self.rest.split_off_first().ok_or(NoValue::NotArithmetic)?;
        let mut changed = |change: fn(i64) -> i64| {
            self.nested(Self::unary).map(|value| Value { number: value.number.map(change), ..value })
        };
        match (token.kind, &*token.text) {
            (_, "+") => changed(|number| number),
            (_, "-") => changed(i64::wrapping_neg),
            (_, "~") => changed(|number| !number),
            (_, "!") => changed(|number| (number == 0).into()).map(|value| Value::signed(value.number)),
            (_, "(") => self.up_to(")"),
            (TokenKind::Number, text) => literal(text).ok_or(NoValue::NotArithmetic),
            (TokenKind::Character, text) if text.len() == 3 => Ok(Value::signed(Some(text.as_bytes()[1]))),
            (TokenKind::Word, name) => match (self.value_of)(name) {
                None => Err(NoValue::UnknownName(name.into())),
                known => Ok(Value::signed(known)),
            },
            _ => Err(NoValue::NotArithmetic),
        }
    }
}

fn combine(left: Value, operator: &str, right: Value) -> Value {
    let is_unsigned = left.is_unsigned || (right.is_unsigned && !matches!(operator, "<<" | ">>"));
    let wide = |number: i64| if is_unsigned { i128::from(number.cast_unsigned()) } else { number.into() };
    let test = |holds: fn(&i128, &i128) -> bool| {
        Value::signed(left.number.zip(right.number).map(|(left, right)| holds(&wide(left), &wide(right))))
    };
    let compute = |operation: fn(i128, i128) -> Option<i128>| {
        let exact =
            left.number.zip(right.number).and_then(|(left, right)| operation(wide(left), wide(right)));
        let number =
            exact.and_then(|exact| if is_unsigned { Some(exact as i64) } else { exact.try_into().ok() });
        Value { number, is_unsigned }
    };
    match (operator, left.number) {
        ("&&", Some(0)) => Value::signed(Some(false)),
        ("||", Some(..=-1 | 1..)) => Value::signed(Some(true)),
        ("&&" | "||", _) => test(|_, right| *right != 0),
        ("==", _) => test(i128::eq),
        ("!=", _) => test(i128::ne),
        ("<", _) => test(i128::lt),
        ("<=", _) => test(i128::le),
        (">", _) => test(i128::gt),
        (">=", _) => test(i128::ge),
        ("+", _) => compute(i128::checked_add),
        ("-", _) => compute(i128::checked_sub),
        ("*", _) => compute(|left, right| Some(left.wrapping_mul(right))),
        ("/", _) => compute(i128::checked_div),
        ("%", _) => compute(i128::checked_rem),
        ("<<", _) => compute(|left, bits| (0..64).contains(&bits).then(|| left << bits)),
        (">>", _) => compute(|left, bits| (0..64).contains(&bits).then(|| left >> bits)),
        ("&", _) => compute(|left, right| Some(left & right)),
        ("|", _) => compute(|left, right| Some(left | right)),
        _ => compute(|left, right| Some(left ^ right)),
    }
}

fn literal(text: &str) -> Option<Value> {
    let text = text.to_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let number = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let number = number.ok()?.cast_signed();
    Some(Value { number: Some(number), is_unsigned: number < 0 || text.contains('u') })
}
