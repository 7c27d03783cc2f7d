//! The type of an expression, by the rules of OpenCL C.

use super::built_ins::{self, BuiltIn};
use super::{Numeric, Shape, Type};
use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Variable};

impl<'a> Node<'a> {
    pub fn value_type(self) -> Type<'a> {
        self.known_type().unwrap_or(Type::of(Shape::Unknown))
    }

    /// Its type, if that is a number or a vector. A `bool` counts as an `int`.
    pub fn number(self) -> Option<Numeric> {
        self.value_type().operand()
    }

    pub fn is_integer(self) -> bool {
        self.number().is_some_and(Numeric::is_integer)
    }

    /// Finds the first operand that is a pointer or an array.
    pub fn pointer_operand(self) -> Option<Self> {
        self.children().find(|operand| operand.value_type().element().is_some())
    }

    fn known_type(self) -> Option<Type<'a>> {
        let of = |field| Some(self.field(field)?.value_type());
        match (self.kind(), self.operator()) {
            (NodeKind::Identifier, _) => {
                self.variable().map(Variable::declared_type).or_else(|| self.constant_type())
            }
            (NodeKind::NumberLiteral, _) => Numeric::of_literal(self.word()).map(number),
            (NodeKind::Boolean, _) => Some(Type::of(Shape::Bool)),
            (NodeKind::SizeofExpression, _) => Some(number(Numeric::SIZE)),
            (NodeKind::ParenthesizedExpression, _) if self.is_vector_list() => self.parent()?.known_type(),
            (NodeKind::ParenthesizedExpression, _) => self.children().next()?.known_type(),
            (NodeKind::SubscriptExpression, _) => {
                let whole = of(Field::Argument)?;
                let component =
                    || whole.number().filter(|it| it.lanes > 1).map(|it| number(it.with_lanes(1)));
                whole.element().or_else(component).or_else(|| of(Field::Index)?.element())
            }
            (NodeKind::PointerExpression, "*") => of(Field::Argument)?.element(),
            (NodeKind::PointerExpression, _) => of(Field::Argument).map(Type::pointer_to),
            (NodeKind::FieldExpression, _) if self.field(Field::Argument)?.starts_vector_literal() => None,
            (NodeKind::FieldExpression, operator) => {
                let whole = of(Field::Argument)?;
                let whole = if operator == "->" { whole.element()? } else { whole };
                whole.member(self.field(Field::Member)?.word())
            }
            (NodeKind::CastExpression | NodeKind::CompoundLiteralExpression, _) => self.named_type(),
            (NodeKind::UnaryExpression, "!") => {
                let operand = of(Field::Argument)?;
                Some(number(operand.element().map(|_| Numeric::INT).or(operand.operand())?.as_test()))
            }
            (NodeKind::UnaryExpression, _) => Some(number(of(Field::Argument)?.operand()?.promoted())),
            (NodeKind::BinaryExpression, operator) => binary(of(Field::Left)?, operator, of(Field::Right)?),
            (NodeKind::ConditionalExpression, _) => {
                choice(of(Field::Condition)?, of(Field::Consequence)?, of(Field::Alternative)?)
            }
            (NodeKind::CommaExpression, _) => of(Field::Right).map(Type::decayed),
            (NodeKind::AssignmentExpression, _) => of(Field::Left),
            (NodeKind::UpdateExpression, _) => of(Field::Argument),
            (NodeKind::CallExpression, _) => self.result_type(),
            _ => None,
        }
    }

    /// The type of a name that is no variable's.
    fn constant_type(self) -> Option<Type<'a>> {
        let name = self.word();
        let is_int =
            self.syntax.index.enumerators.contains(name) || self.syntax.text.unknown_integers.contains(name);
        if is_int { Some(Numeric::INT) } else { built_ins::constant_type(name) }.map(number)
    }

    fn named_type(self) -> Option<Type<'a>> {
        let declaration = self.field(Field::Type)?;
        let declarator = declaration.field(Field::Declarator).unwrap_or(declaration);
        let has_components = self.field(Field::Value).is_some_and(|value| {
            value.kind() != NodeKind::ParenthesizedExpression
                && value.word() == "("
                && matches!(value.kind(), NodeKind::FieldExpression | NodeKind::SubscriptExpression)
        });
        let named = Variable { declaration, declarator }.declared_type();
        // The grammar takes `(float2)(a, b).x` for a cast of `(a, b).x`.
        (!has_components || named.number().is_none_or(|it| it.lanes == 1)).then_some(named)
    }

    fn is_vector_list(self) -> bool {
        self.is(Field::Value)
            && self.bare().kind() == NodeKind::CommaExpression
            && self.starts_vector_literal()
    }

    /// Whether it is the parentheses in `(float2)(a, b)`.
    fn starts_vector_literal(self) -> bool {
        let cast = self.ancestors().find(|outer| outer.kind() != NodeKind::FieldExpression);
        self.kind() == NodeKind::ParenthesizedExpression
            && cast.and_then(Node::cast_type).and_then(Variable::number).is_some_and(|it| it.lanes > 1)
    }

    /// Overloads have to agree.
    fn result_type(self) -> Option<Type<'a>> {
        let name = self.callee()?;
        let mut results =
            self.syntax.headers(name).flat_map(Variable::declared_by).map(Variable::declared_type);
        let built_in = BuiltIn::named(name);
        match results.next() {
            Some(first) => {
                (built_in.is_none() && results.all(|other| other.is_like(&first))).then_some(first)
            }
            None => {
                built_in?.result(name, &Vec::from_iter(self.arguments().into_iter().map(Node::value_type)))
            }
        }
    }
}

fn number<'a>(number: Numeric) -> Type<'a> {
    Type::of(Shape::Number(number))
}

fn binary<'a>(left: Type<'a>, operator: &str, right: Type<'a>) -> Option<Type<'a>> {
    let is_test = matches!(operator, "==" | "!=" | "<" | "<=" | ">" | ">=" | "&&" | "||");
    Some(match (left.element(), right.element()) {
        (Some(_), _) | (_, Some(_)) if is_test => number(Numeric::INT),
        (Some(_), Some(_)) => number(Numeric::LONG),
        (Some(element), None) | (None, Some(element)) => Type::pointer_to(element),
        _ if matches!(operator, "<<" | ">>") => number(left.operand()?.promoted()),
        _ if is_test => number(left.operand()?.common(right.operand()?).as_test()),
        _ => number(left.operand()?.common(right.operand()?)),
    })
}

fn choice<'a>(test: Type<'a>, first: Type<'a>, second: Type<'a>) -> Option<Type<'a>> {
    if let Some(element) = first.element().or(second.element()) {
        return Some(Type::pointer_to(element));
    }
    let Some((first, second)) = first.operand().zip(second.operand()) else {
        return first.is_like(&second).then_some(first);
    };
    // A vector of tests makes vectors of its operands, by rules of its own.
    let common = first.common(second);
    (common.lanes > 1 || test.element().is_some() || test.operand()?.lanes == 1).then(|| number(common))
}
