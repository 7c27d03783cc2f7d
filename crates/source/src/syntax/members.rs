//! What the source says about its own types. Sizes and offsets are left to the compiler.

use super::tree::{Field, NodeKind};
use super::{Node, Syntax, Variable};

/// A member of a struct. It may be an array of its type.
#[derive(Debug, PartialEq, Eq)]
pub struct Member {
    pub name: String,
    pub type_name: String,
}

impl Syntax {
    /// The type that a plain typedef stands for, if that has a name.
    pub fn alias(&self, name: &str) -> Option<String> {
        let typedef = self.plain_typedef(name)?;
        let aliased =
            typedef.declaration.field(Field::Type).filter(|aliased| aliased.field(Field::Body).is_none())?;
        let has_attribute = typedef.declaration.tokens().any(|token| self.in_attribute[token]);
        (!has_attribute).then(|| self.expanded(aliased.tokens()))
    }

    /// The members of a struct, named by its tag (`struct body`) or its typedef. A union is taken for its first member.
    pub fn members(&self, name: &str) -> Option<Vec<Member>> {
        let typedef = self.plain_typedef(name);
        let is_tagged = |node: &Node| {
            node.field(Field::Name).is_some_and(|tag| format!("{} {}", node.word(), tag.word()) == name)
        };
        let tagged = || self.records().into_iter().find(is_tagged);
        members(typedef.map_or_else(tagged, |typedef| typedef.declaration.field(Field::Type))?)
    }

    fn plain_typedef(&self, name: &str) -> Option<Variable<'_>> {
        self.typedef_before(name, usize::MAX).filter(|typedef| typedef.declarator == typedef.name_node())
    }

    /// The structs and unions that are defined outside functions.
    fn records(&self) -> Vec<Node<'_>> {
        let outside = self.root().children().map(|node| node.field(Field::Type).unwrap_or(node));
        let is_record = |node: &Node| {
            matches!(node.kind(), NodeKind::StructSpecifier | NodeKind::UnionSpecifier)
                && node.field(Field::Body).is_some()
        };
        outside.filter(is_record).flat_map(Node::descendants).filter(is_record).collect()
    }
}

fn members(record: Node) -> Option<Vec<Member>> {
    let mut found = Vec::new();
    let most = match record.kind() {
        NodeKind::StructSpecifier => usize::MAX,
        NodeKind::UnionSpecifier => 1,
        _ => return None,
    };
    for declaration in record.field(Field::Body)?.children().take(most) {
        let kind = declaration.field(Field::Type)?;
        let declared = Variable::declared_by(declaration);
        match (kind.field(Field::Body), &declared[..]) {
            (Some(_), []) => found.extend(members(kind)?),
            (Some(_), _) => {
                for outer in declared {
                    let within =
                        |inner: Member| Member { name: format!("{}.{}", outer.name(), inner.name), ..inner };
                    found.extend(members(kind).filter(|_| outer.levels() == 0)?.into_iter().map(within));
                }
            }
            (None, _) if declared.iter().any(|member| member.has_star()) => return None,
            (None, _) => {
                let member = |member: &Variable| Member {
                    name: member.name().into(),
                    type_name: kind.syntax.expanded(kind.tokens()),
                };
                found.extend(declared.iter().take(most).map(member));
            }
        }
    }
    Some(found)
}
