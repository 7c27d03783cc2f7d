//! Types, and the one that a declaration gives.

use super::Numeric;
use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Syntax, Variable};
use itertools::Itertools;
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
    Number(Numeric),
    Bool,
    Pointer(Rc<Type<'a>>),
    Array(Rc<Type<'a>>),
    /// A struct or union, with its definition.
    Record(Node<'a>),
    Void,
    /// This is also the type of an image, a sampler, an event, an enum and an atomic of OpenCL 2.0.
    Unknown,
}

impl<'a> Type<'a> {
    pub(super) fn of(shape: Shape<'a>) -> Self {
        Self { shape, space: None, is_volatile: false }
    }

    pub(super) fn pointer_to(element: Self) -> Self {
        Self::of(Shape::Pointer(element.into()))
    }

    /// Adds the qualifiers among these nodes.
    fn qualified_by(mut self, nodes: impl Iterator<Item = Node<'a>>) -> Self {
        for qualifier in nodes.filter(|node| node.kind() == NodeKind::TypeQualifier) {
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

    /// What is left after every subscript.
    pub fn innermost(self) -> Self {
        self.element().map_or(self, Self::innermost)
    }

    pub fn number(&self) -> Option<Numeric> {
        match self.shape {
            Shape::Number(number) => Some(number),
            _ => None,
        }
    }

    /// Its type as an operand, where a `bool` is an `int`.
    pub(super) fn operand(&self) -> Option<Numeric> {
        self.number().or(matches!(self.shape, Shape::Bool).then_some(Numeric::INT))
    }

    pub fn is_array(&self) -> bool {
        matches!(self.shape, Shape::Array(_))
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.shape, Shape::Unknown)
    }

    /// Whether both are known to be the same, but for qualifiers and the lengths of arrays.
    pub fn is_like(&self, other: &Self) -> bool {
        match (&self.shape, &other.shape) {
            (Shape::Number(own), Shape::Number(other)) => own == other,
            (Shape::Record(own), Shape::Record(other)) => own == other,
            (Shape::Pointer(own), Shape::Pointer(other)) | (Shape::Array(own), Shape::Array(other)) => {
                own.is_like(other)
            }
            (Shape::Bool, Shape::Bool) | (Shape::Void, Shape::Void) => true,
            _ => false,
        }
    }

    pub(super) fn decayed(self) -> Self {
        self.element().map_or(self, Self::pointer_to)
    }

    /// A member of a struct, or some components of a vector.
    pub(super) fn member(&self, name: &str) -> Option<Self> {
        let record = match self.shape {
            Shape::Number(vector) => return Some(Self::of(Shape::Number(vector.components(name)?))),
            Shape::Record(record) => record,
            _ => return None,
        };
        let found =
            record.body().children().find_map(|declaration| match &Variable::declared_by(declaration)[..] {
                [] => specified_by(declaration).member(name),
                members => members.iter().find(|each| each.name() == name).map(|each| each.declared_type()),
            });
        Some(found?.within(self))
    }
}

fn specified_by(declaration: Node) -> Type {
    let name = declaration.field(Field::Type);
    // In `unsigned __global int`, the qualifier is within the name.
    let in_name = name.filter(|name| name.field(Field::Body).is_none()).into_iter().flat_map(Node::children);
    let named = name.and_then(named_by).unwrap_or(Type::of(Shape::Unknown));
    named.qualified_by(declaration.children().chain(in_name))
}

fn named_by(name: Node) -> Option<Type> {
    if matches!(name.kind(), NodeKind::StructSpecifier | NodeKind::UnionSpecifier) {
        return Some(Type::of(Shape::Record(name.syntax.definition_of(name)?)));
    }
    let qualifiers = name.children().filter(|child| child.kind() == NodeKind::TypeQualifier);
    let is_word = |&token: &usize| {
        !name.syntax.in_attribute[token] && qualifiers.clone().all(|each| each.tokens().start != token)
    };
    let words = name.tokens().filter(is_word).map(|token| name.syntax.word(token)).collect_vec();
    let shape = match words[..] {
        ["void"] => Shape::Void,
        ["bool"] => Shape::Bool,
        [word] if let Some(number) = Numeric::named(word) => Shape::Number(number),
        [_] if let Some(typedef) = typedef_named_by(name) => {
            let makes_vector =
                |token| name.syntax.in_attribute[token] && name.syntax.word(token).contains("vector_");
            return (!typedef.declaration.tokens_with_attributes().any(makes_vector))
                .then(|| typedef.declared_type());
        }
        _ => Shape::Number(Numeric::spelled(&words)?),
    };
    Some(Type::of(shape))
}

/// The nearest typedef of this name.
fn typedef_named_by(name: Node) -> Option<Variable> {
    let start = name.tokens().start;
    let mut local = name.syntax.nodes(name.syntax.index.local_typedefs.get(name.word()));
    let is_visible = |declarator: &Node| {
        let block = declarator.ancestors().nth(1);
        declarator.tokens().end <= start && block.is_some_and(|block| block.contains(name))
    };
    let local = local.rfind(is_visible).map(|declarator| name.syntax.variable(declarator.at));
    local.or_else(|| name.syntax.typedef_before(name.word(), start))
}

impl Syntax {
    /// A tag that is defined more than once is not known.
    fn definition_of<'a>(&'a self, record: Node<'a>) -> Option<Node<'a>> {
        if record.field(Field::Body).is_some() {
            return Some(record);
        }
        self.nodes(self.index.tags.get(record.field(Field::Name)?.word())).exactly_one().ok()
    }
}

impl<'a> Variable<'a> {
    /// A function gives the type that it returns.
    pub fn declared_type(self) -> Type<'a> {
        let mut found = specified_by(self.declaration);
        for layer in self.layers().take_while(|layer| layer.kind() != NodeKind::FunctionDeclarator) {
            found = match layer.kind() {
                NodeKind::PointerDeclarator => Type::pointer_to(found).qualified_by(layer.children()),
                NodeKind::ArrayDeclarator => Type { shape: Shape::Array(found.clone().into()), ..found },
                _ => found,
            };
        }
        let is_parameter = self.declaration.kind() == NodeKind::ParameterDeclaration;
        if is_parameter && found.is_array() { found.decayed() } else { found }
    }

    /// Its type, if that is a number or a vector.
    pub fn number(self) -> Option<Numeric> {
        self.declared_type().number()
    }

    /// The number or the vector that it is, holds or points to.
    pub fn element_number(self) -> Option<Numeric> {
        let atomic = || Numeric::named(self.type_name().strip_prefix("atomic_")?);
        self.declared_type().innermost().number().or_else(atomic)
    }

    /// A struct counts as one word, and so does a type that this build leaves unknown. The driver knows better.
    pub fn element_bytes_at_least(self) -> u64 {
        self.element_number().map_or(4, |element| element.bytes() as u64)
    }

    /// Whether each work-item has its own, for the length of one call.
    pub fn is_private(self) -> bool {
        self.declaration.function().is_some()
            && self.specifier("static").or(self.specifier("extern")).is_none()
            && matches!(self.declared_type().space, None | Some(AddressSpace::Private))
    }

    /// Whether other work-items can change it.
    pub(super) fn is_shared(self) -> bool {
        let declared = self.declared_type();
        let is_const = self.specifier("const").is_some() && !self.has_star();
        !self.is_private() && declared.space != Some(AddressSpace::Constant) && !is_const
    }
}
