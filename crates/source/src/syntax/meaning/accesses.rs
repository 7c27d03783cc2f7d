//! Finds each place where a kernel or its helpers load, store or do an atomic.

use super::{Effects, Roots, Shape, Type};
use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Syntax, Variable};
use MemoryOperation::{Atomic, Load, Store};
use model::profile::{MemoryOperation, Space, Unfollowed};
use model::qualifiers::AddressSpace;

pub struct AccessSite<'a> {
    /// The expression, or the call of the built-in function.
    pub node: Node<'a>,
    pub target: Target<'a>,
    /// `a[i] += x` has two.
    pub operations: &'static [MemoryOperation],
    /// `None` for a pointer that names no space, and is not shown to lead into private memory.
    pub space: Option<Space>,
    pub is_volatile: bool,
    pub roots: Roots<'a>,
}

/// What gives the address.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// The site's own expression, whose address can be taken.
    Object,
    /// One component of a vector, whose address cannot.
    Component {
        vector: Node<'a>,
        index: u32,
    },
    Pointer(Node<'a>),
    /// `width` elements at `pointer + offset * step`, as for `vload4`.
    Elements {
        offset: Node<'a>,
        pointer: Node<'a>,
        width: u32,
        step: u32,
        is_half: bool,
    },
    Texel {
        coordinate: Node<'a>,
    },
}

impl Syntax {
    /// Gives the accesses in the order of the text within each function, and then those that cannot be followed.
    pub fn accesses(&self) -> (Vec<AccessSite<'_>>, Vec<(Node<'_>, Unfollowed)>) {
        let mut sites = Vec::new();
        let mut unfollowed = Vec::new();
        for node in self.kernel_nodes() {
            let found = match node.kind() {
                NodeKind::CallExpression => of_call(node),
                NodeKind::GnuAsmExpression => Some(Err(Unfollowed::Assembly)),
                _ => of_expression(node),
            };
            match found.filter(|_| is_evaluated(node)) {
                Some(Ok(site)) => sites.push(site),
                Some(Err(why)) => unfollowed.push((node, why)),
                None => {}
            }
        }
        (sites, unfollowed)
    }
}

/// Whether it is worked out while the kernel runs.
fn is_evaluated(node: Node) -> bool {
    !node.ancestors().any(|outer| match outer.kind() {
        NodeKind::SizeofExpression | NodeKind::ArrayDeclarator | NodeKind::TypeDescriptor => true,
        NodeKind::CallExpression => outer.word().trim_matches('_') == "typeof",
        _ => false,
    })
}

impl<'a> AccessSite<'a> {
    fn new(
        node: Node<'a>,
        target: Target<'a>,
        operations: &'static [MemoryOperation],
        object: &Type,
        roots: Roots<'a>,
    ) -> Self {
        let is_private = |root: &Variable| {
            let declared = root.declared_type();
            let is_pointer_argument = root.is_kernel_parameter() && declared.element().is_some();
            !is_pointer_argument && matches!(declared.space, None | Some(AddressSpace::Private))
        };
        let private = (roots.is_complete && roots.variables.iter().all(is_private)).then_some(Space::Private);
        let space = object.space.map(Space::from).or(private);
        Self { node, target, operations, space, is_volatile: object.is_volatile, roots }
    }

    fn through(
        node: Node<'a>,
        pointer: Node<'a>,
        target: Target<'a>,
        operations: &'static [MemoryOperation],
    ) -> Result<Self, Unfollowed> {
        let element = pointer.value_type().element().ok_or(Unfollowed::UnknownType)?;
        Ok(Self::new(node, target, operations, &element, Roots::of_pointer(pointer, None)))
    }

    /// Finds what an access in a helper reaches when the kernel gets there through this call.
    pub fn roots_via(&self, call: Option<Node<'a>>) -> Roots<'a> {
        match self.target {
            Target::Object | Target::Component { .. } => Roots::of_object(self.node, call),
            Target::Pointer(pointer) | Target::Elements { pointer, .. } => Roots::of_pointer(pointer, call),
            Target::Texel { .. } => Roots::of_pointer(self.node.arguments()[0], call),
        }
    }

    pub fn address(&self) -> Vec<Node<'a>> {
        match self.target {
            Target::Object | Target::Component { .. } => self.node.address_parts(),
            Target::Pointer(only) | Target::Texel { coordinate: only } => vec![only],
            Target::Elements { offset, pointer, .. } => vec![offset, pointer],
        }
    }
}

fn of_call(call: Node) -> Option<Result<AccessSite, Unfollowed>> {
    let name = call.built_in()?;
    let arguments = call.arguments();
    let texel = |coordinate, operations| AccessSite {
        node: call,
        target: Target::Texel { coordinate },
        operations,
        space: Some(Space::Image),
        is_volatile: false,
        roots: Roots::of_pointer(arguments[0], None),
    };
    Some(match arguments[..] {
        [pointer, ..] if call.is_atomic() => {
            AccessSite::through(call, pointer, Target::Pointer(pointer), &[Atomic])
        }
        [offset, pointer] if name.starts_with("vload") => {
            AccessSite::through(call, pointer, elements(name, offset, pointer), &[Load])
        }
        [_, offset, pointer] if name.starts_with("vstore") => {
            AccessSite::through(call, pointer, elements(name, offset, pointer), &[Store])
        }
        [.., pointer] if call.own_effects().contains(Effects::SECOND_RESULT) => {
            AccessSite::through(call, pointer, Target::Pointer(pointer), &[Store])
        }
        [_, coordinate] | [_, _, coordinate] if name.starts_with("read_image") => {
            Ok(texel(coordinate, &[Load]))
        }
        [_, coordinate, _] if name.starts_with("write_image") => Ok(texel(coordinate, &[Store])),
        _ if name == "prefetch" => return None,
        _ if name.contains("_image") && !name.starts_with("get_") => Err(Unfollowed::BuiltIn),
        _ => {
            let mut spaces = arguments.iter().filter_map(|argument| argument.value_type().element()?.space);
            spaces.find(|space| matches!(space, AddressSpace::Global | AddressSpace::Local))?;
            Err(Unfollowed::BuiltIn)
        }
    })
}

/// Reads the width from a name such as `vload4` or `vstorea_half3_rte`.
fn elements<'a>(name: &str, offset: Node<'a>, pointer: Node<'a>) -> Target<'a> {
    let width = name.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(1);
    let step = if width == 3 && name.contains("a_half") { 4 } else { width };
    Target::Elements { offset, pointer, width, step, is_half: name.contains("half") }
}

fn of_expression(node: Node) -> Option<Result<AccessSite, Unfollowed>> {
    let base = node.field(Field::Argument).map(Node::value_type);
    match (node.kind(), node.operator(), &base) {
        (NodeKind::FieldExpression, "->", Some(base)) => {
            // The components of a vector, as in `p->x`.
            if let (Some(Type { shape: Shape::Number(_) | Shape::Unknown, .. }), Some(pointer)) =
                (base.element(), node.pointer_operand())
            {
                return Some(AccessSite::through(node, pointer, Target::Pointer(pointer), operations(node)?));
            }
        }
        (NodeKind::SubscriptExpression, ..)
            if node.pointer_operand().is_none() && has_borrowed_type(node) =>
        {
            return Some(Err(Unfollowed::UnknownType));
        }
        (NodeKind::PointerExpression, "*", _) if node.pointer_operand().is_none() => {
            return Some(Err(Unfollowed::UnknownType));
        }
        _ => {}
    }
    let object = is_in_memory(node).then(|| node.value_type()).filter(|object| !object.is_array())?;
    let user = node.user().filter(|user| user.operator() == ".");
    if user.is_some() && matches!(object.shape, Shape::Record(_)) {
        return None;
    }
    let roots = Roots::of_object(node, None);
    // The compiler puts the value itself in place of this.
    let is_folded = roots.only().is_some_and(|root| root.parameter_index().is_none())
        && object.space == Some(AddressSpace::Constant)
        && node.descendants().filter_map(Node::variable).count() == 1;
    let operations = operations(node).filter(|_| !is_folded)?;
    let component = user.and_then(|user| Some((user, component_index(user.field(Field::Member)?.word())?)));
    Some(Ok(match component {
        Some((whole, index)) => {
            AccessSite::new(whole, Target::Component { vector: node, index }, operations, &object, roots)
        }
        None => AccessSite::new(node, Target::Object, operations, &object, roots),
    }))
}

/// Whether it names a variable whose type the compiler takes from an expression.
fn has_borrowed_type(node: Node) -> bool {
    let mut specifiers = node.descendants().filter_map(Node::variable).flat_map(Variable::specifiers);
    specifiers.any(|token| matches!(node.syntax.word(token).trim_matches('_'), "typeof" | "auto_type"))
}

fn is_in_memory(node: Node) -> bool {
    let base = node.field(Field::Argument);
    match (node.kind(), node.operator()) {
        (NodeKind::SubscriptExpression, _)
        | (NodeKind::PointerExpression, "*")
        | (NodeKind::FieldExpression, "->") => node.pointer_operand().is_some(),
        (NodeKind::FieldExpression, _) => base.is_some_and(|whole| {
            matches!(whole.value_type().shape, Shape::Record(_)) && is_in_memory(whole.bare())
        }),
        (NodeKind::Identifier, _) => node.variable().is_some_and(|variable| {
            variable.name_node() != node
                && matches!(variable.declared_type().space, Some(AddressSpace::Local | AddressSpace::Global))
        }),
        _ => false,
    }
}

fn component_index(member: &str) -> Option<u32> {
    match member.as_bytes() {
        [b's' | b'S', digit] => char::from(*digit).to_digit(16),
        [_] => "xyzw".find(member).or("rgba".find(member)).map(|index| index as u32),
        _ => None,
    }
}

/// `None` if only its address is taken.
fn operations(object: Node) -> Option<&'static [MemoryOperation]> {
    match object.changer() {
        Some(change) if change.operator() == "&" => None,
        Some(change) if change.operator() == "=" => Some(&[Store]),
        Some(_) => Some(&[Load, Store]),
        None => Some(&[Load]),
    }
}

impl<'a> Node<'a> {
    /// The pointers and indices that lead to this object.
    pub fn address_parts(self) -> Vec<Self> {
        let object = self.bare();
        match object.field(Field::Argument) {
            Some(whole) if object.operator() == "." => whole.address_parts(),
            _ => object.children().collect(),
        }
    }

    /// The expression that assigns to this object or to a part of it, steps it, or takes its address.
    pub fn changer(self) -> Option<Self> {
        let user = self.parent()?;
        let is_part = match user.kind() {
            NodeKind::ParenthesizedExpression => true,
            NodeKind::FieldExpression => user.operator() == ".",
            NodeKind::SubscriptExpression => self.is(Field::Argument) && user.pointer_operand().is_none(),
            _ => false,
        };
        match (user.kind(), user.operator()) {
            _ if is_part => user.changer(),
            (NodeKind::AssignmentExpression, _) if self.is(Field::Left) => Some(user),
            (NodeKind::UpdateExpression, _) | (NodeKind::PointerExpression, "&") => Some(user),
            _ => None,
        }
    }
}
