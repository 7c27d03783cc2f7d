//! The ways to combine values in any order, and the code that does so.

use model::refusal::Refusal;
use model::scalar::Kind;
use model::tuning::Promise;
use source::syntax::{Node, Numeric, Variable};

/// Only the rounding of a sum of floats depends on the order, and which of 0 and -0 a test chooses.
#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Combine {
    #[strum(to_string = "add", serialize = "sub", serialize = "inc", serialize = "dec")]
    #[strum(
        serialize = "+",
        serialize = "-",
        serialize = "++",
        serialize = "--",
        serialize = "mad",
        serialize = "fma"
    )]
    Add,
    /// OpenCL leaves these undefined for a NaN.
    Min,
    Max,
    /// A test chooses among floats, so a NaN stays if it came first and is passed over otherwise.
    #[strum(disabled)]
    Lesser,
    #[strum(disabled)]
    Greater,
    /// Any number wins over a NaN.
    FMin,
    FMax,
    #[strum(to_string = "and", serialize = "&")]
    And,
    #[strum(to_string = "or", serialize = "|")]
    Or,
    #[strum(to_string = "xor", serialize = "^")]
    Xor,
}

/// Gives `add` for `atom_add`, and for an `atomic_fetch_add_explicit` that orders no other access.
pub fn atomic_operation<'a>(call: Node<'a>) -> Option<&'a str> {
    let name = call.built_in().filter(|_| call.is_atomic())?;
    let Some(operation) = name.strip_prefix("atomic_fetch_") else { return Some(name.split_once('_')?.1) };
    let order = call.arguments().get(2)?.bare();
    operation
        .strip_suffix("_explicit")
        .filter(|_| order.syntax.expanded(order.tokens()) == "memory_order_relaxed")
}

impl Combine {
    pub fn of_atomic(call: Node) -> Option<Self> {
        atomic_operation(call)?.parse().ok()
    }

    /// Whether the order still does not matter if it is worked out in one type, and stored in another each time.
    pub fn survives(self, worked_in: Numeric, stored_in: Numeric) -> bool {
        match self {
            Self::Add | Self::And | Self::Or | Self::Xor => worked_in.is_float() == stored_in.is_float(),
            _ => worked_in == stored_in,
        }
    }

    /// Combines `value` into `target`.
    pub fn statement(self, target: &str, value: &str) -> String {
        match self {
            Self::Add => format!("{target} += {value};"),
            Self::Lesser => format!("{target} = {value} < {target} ? {value} : {target};"),
            Self::Greater => format!("{target} = {value} > {target} ? {value} : {target};"),
            Self::Min | Self::Max | Self::FMin | Self::FMax => {
                format!("{target} = {self}({target}, {value});")
            }
            Self::And => format!("{target} &= {value};"),
            Self::Or => format!("{target} |= {value};"),
            Self::Xor => format!("{target} ^= {value};"),
        }
    }

    /// The value that changes nothing.
    pub fn neutral(self, like: Variable) -> Result<String, Refusal> {
        let scalar =
            like.element_number().ok_or_else(|| Refusal::UnknownType(like.name().to_string()))?.scalar;
        let prefix = scalar
            .name
            .to_uppercase()
            .replace("SHORT", "SHRT")
            .replace("FLOAT", "FLT")
            .replace("DOUBLE", "DBL");
        let options = &like.declaration.syntax.source().compiler.options;
        let is_finite =
            ["-cl-finite-math-only", "-cl-fast-relaxed-math"].iter().any(|option| options.contains(option));
        let neutral: String = match (self, scalar.kind) {
            (Self::Add | Self::Or | Self::Xor, _) | (Self::Max, Kind::Unsigned) => "0".into(),
            (Self::And, _) => format!("({})-1", like.type_name().trim_start_matches("atomic_")),
            (Self::Min | Self::Lesser | Self::FMin, Kind::Float) if is_finite => format!("{prefix}_MAX"),
            (Self::Max | Self::Greater | Self::FMax, Kind::Float) if is_finite => format!("-{prefix}_MAX"),
            (Self::FMin | Self::FMax, _) => "NAN".into(),
            (Self::Min, Kind::Float) | (Self::Lesser, _) => "INFINITY".into(),
            (Self::Max, Kind::Float) | (Self::Greater, _) => "-INFINITY".into(),
            (Self::Min, _) => format!("{prefix}_MAX"),
            (Self::Max, _) => format!("{prefix}_MIN"),
        };
        like.declaration.syntax.require_free_name(neutral.trim_start_matches('-'))?;
        Ok(neutral)
    }

    /// Whether a value may be combined twice.
    pub fn ignores_repeats(self) -> bool {
        !matches!(self, Self::Add | Self::Xor)
    }

    pub fn promise(self, variable: Variable) -> Option<Promise> {
        let may_round = variable.element_number().is_none_or(Numeric::is_float);
        match self {
            Self::Add if may_round => Some(Promise::SumOrder(variable.name().into())),
            Self::Lesser | Self::Greater => Some(Promise::EitherZero(variable.name().into())),
            _ => None,
        }
    }
}
