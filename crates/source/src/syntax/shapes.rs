//! The types of expressions, as far as they tell pointers, arrays and structs apart, and say where an object lies.

use super::tree::{Field, NodeKind};
use super::{Node, Syntax, Variable};
use model::qualifiers::AddressSpace;
use std::rc::Rc;

#[derive(Clone)]
pub struct Type<'a> {
    pub shape: Shape<'a>,
    /// An object of this type lies here. `None` is private memory, or the generic space of OpenCL 2.0.
    pub space: Option<AddressSpace>,
    pub is_volatile: bool,
}

#[derive(Clone)]
pub enum Shape<'a> {
    Pointer(Rc<Type<'a>>),
    Array(Rc<Type<'a>>),
    /// A struct or union, with its definition.
    Record(Node<'a>),
    /// A number, a vector or a handle.
    Plain,
}

impl<'a> Type<'a> {
    fn of(shape: Shape<'a>) -> Self {
        Self { shape, space: None, is_volatile: false }
    }

    /// Adds the qualifiers among a node's children.
    fn qualified_by(mut self, node: Node) -> Self {
        for qualifier in node.children().filter(|child| child.kind() == NodeKind::TypeQualifier) {
            match qualifier.word().trim_matches('_') {
                "global" => self.space = Some(AddressSpace::Global),
                "constant" => self.space = Some(AddressSpace::Constant),
                "local" => self.space = Some(AddressSpace::Local),
                "private" => self.space = Some(AddressSpace::Private),
                "volatile" => self.is_volatile = true,
                _ => {}
            }
        }
        self
    }

    /// Gives the type as an element or a member of `whole` has it.
    fn within(self, whole: &Self) -> Self {
        Self { space: whole.space.or(self.space), is_volatile: whole.is_volatile || self.is_volatile, ..self }
    }

    /// What a pointer points to, or an array holds.
    pub fn element(&self) -> Option<Self> {
        match &self.shape {
            Shape::Pointer(element) => Some(Self::clone(element)),
            Shape::Array(element) => Some(Self::clone(element).within(self)),
            _ => None,
        }
    }

    pub fn is_array(&self) -> bool {
        matches!(self.shape, Shape::Array(_))
    }

    fn decayed(self) -> Self {
        self.element().map_or(self, |element| Self::of(Shape::Pointer(element.into())))
    }

    fn member(&self, name: &str) -> Option<Self> {
        let Shape::Record(record) = self.shape else { return None };
        let found =
            record.body().children().find_map(|declaration| match &Variable::declared_by(declaration)[..] {
                [] => specified_by(declaration).member(name),
                members => members.iter().find(|each| each.name() == name).map(|each| each.declared_type()),
            });
        Some(found?.within(self))
    }
}

fn specified_by(declaration: Node) -> Type {
    let named = declaration.field(Field::Type).and_then(|name| match name.kind() {
        NodeKind::TypeIdentifier => Some(typedef_named_by(name)?.declared_type()),
        NodeKind::StructSpecifier | NodeKind::UnionSpecifier => {
            Some(Type::of(Shape::Record(name.syntax.definition_of(name)?)))
        }
        _ => None,
    });
    named.unwrap_or(Type::of(Shape::Plain)).qualified_by(declaration)
}

fn typedef_named_by(name: Node) -> Option<Variable> {
    let start = name.tokens().start;
    name.syntax.typedef_before(name.word(), start).or_else(|| {
        let blocks = name.ancestors().filter(|outer| outer.kind() == NodeKind::CompoundStatement);
        let earlier = blocks.flat_map(Node::children).filter(|statement| statement.tokens().end <= start);
        let typedefs = earlier.filter(|statement| statement.kind() == NodeKind::TypeDefinition);
        typedefs.flat_map(Variable::declared_by).find(|typedef| typedef.name() == name.word())
    })
}

impl Syntax {
    fn definition_of<'a>(&'a self, record: Node<'a>) -> Option<Node<'a>> {
        if record.field(Field::Body).is_some() {
            return Some(record);
        }
        Some(self.node(*self.index.tags.get(record.field(Field::Name)?.word())?))
    }
}

impl<'a> Variable<'a> {
    /// A function gives the type that it returns.
    pub fn declared_type(self) -> Type<'a> {
        let mut found = specified_by(self.declaration);
        for layer in self.layers().take_while(|layer| layer.kind() != NodeKind::FunctionDeclarator) {
            found = match layer.kind() {
                NodeKind::PointerDeclarator => Type::of(Shape::Pointer(found.into())).qualified_by(layer),
                NodeKind::ArrayDeclarator => Type { shape: Shape::Array(found.clone().into()), ..found },
                _ => found,
            };
        }
        if self.declaration.kind() == NodeKind::ParameterDeclaration { found.decayed() } else { found }
    }
}

impl<'a> Node<'a> {
    /// The type of an expression. What is not understood is plain.
    pub fn value_type(self) -> Type<'a> {
        self.understood_type().unwrap_or(Type::of(Shape::Plain))
    }

    /// Finds the first operand that is a pointer or an array.
    pub fn pointer_operand(self) -> Option<Self> {
        self.children().find(|operand| operand.value_type().element().is_some())
    }

    fn understood_type(self) -> Option<Type<'a>> {
        let of = |field| Some(self.field(field)?.value_type());
        let element = || self.children().find_map(|operand| operand.value_type().element());
        match (self.kind(), self.operator()) {
            (NodeKind::Identifier, _) => Some(self.variable()?.declared_type()),
            (NodeKind::ParenthesizedExpression, _) => Some(self.children().next()?.value_type()),
            (NodeKind::SubscriptExpression, _) | (NodeKind::PointerExpression, "*") => element(),
            (NodeKind::PointerExpression, _) => Some(Type::of(Shape::Pointer(of(Field::Argument)?.into()))),
            (NodeKind::FieldExpression, operator) => {
                let whole = of(Field::Argument)?;
                let whole = if operator == "->" { whole.element()? } else { whole };
                whole.member(self.field(Field::Member)?.word())
            }
            (NodeKind::CastExpression, _) => Some(self.cast_type()?.declared_type()),
            (NodeKind::BinaryExpression, "+") => Some(Type::of(Shape::Pointer(element()?.into()))),
            (NodeKind::BinaryExpression, "-") if of(Field::Right)?.element().is_none() => {
                Some(of(Field::Left)?.decayed())
            }
            (NodeKind::ConditionalExpression, _) => match of(Field::Consequence)? {
                Type { shape: Shape::Plain, .. } => of(Field::Alternative).map(Type::decayed),
                first => Some(first.decayed()),
            },
            (NodeKind::CommaExpression, _) => of(Field::Right).map(Type::decayed),
            (NodeKind::AssignmentExpression, _) => of(Field::Left),
            (NodeKind::UpdateExpression, _) => of(Field::Argument),
            (NodeKind::CallExpression, _) => {
                let helper = self.syntax.headers(self.callee()?).next()?;
                Some(
                    Variable { declaration: helper, declarator: helper.field(Field::Declarator)? }
                        .declared_type(),
                )
            }
            _ => None,
        }
    }
}
