//! How a kernel finds its place in the launch.

use super::{Effects, Flow, Numeric};
use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Syntax};
use model::refusal::Refusal;

const BY_DIMENSION: [&str; 8] = [
    "get_global_id",
    "get_global_size",
    "get_global_offset",
    "get_local_id",
    "get_local_size",
    "get_enqueued_local_size",
    "get_group_id",
    "get_num_groups",
];

impl<'a> Node<'a> {
    /// The dimension, if this is a call of that work-item function.
    pub fn dimension_of(self, function: &str) -> Option<usize> {
        (self.built_in()? == function).then_some(())?;
        self.arguments().first()?.constant()?.try_into().ok()
    }

    /// The dimension, if this is the work-item's global id, as a call or spelled out from its group's.
    pub fn global_id(self) -> Option<usize> {
        self.dimension_of("get_global_id").or(self.spelled_out_id())
    }

    /// The dimension, if this is the global size, as a call or as `get_local_size(d) * get_num_groups(d)`.
    pub fn global_size(self) -> Option<usize> {
        let spelled_out = || {
            let [a, b] = self.operands("*")?.map(Self::widened);
            let of = |size: Self, groups: Self| {
                size.dimension_of("get_local_size")
                    .filter(|&own| groups.dimension_of("get_num_groups") == Some(own))
            };
            of(a, b).or(of(b, a))
        };
        self.dimension_of("get_global_size").or_else(spelled_out)
    }

    /// The expression inside any parentheses, and any casts that keep an index.
    fn widened(self) -> Self {
        let bare = self.bare();
        let keeps = |_: &Self| {
            bare.kind() == NodeKind::CastExpression && bare.number().is_some_and(Numeric::is_index)
        };
        bare.field(Field::Value).filter(keeps).map_or(bare, Self::widened)
    }

    /// The dimension, if this is `get_group_id(d) * get_local_size(d) + get_local_id(d)`.
    pub fn spelled_out_id(self) -> Option<usize> {
        let orders = |[a, b]: [Node<'a>; 2]| [[a.widened(), b.widened()], [b.widened(), a.widened()]];
        let (factors, within) = match (self.built_in(), &self.arguments()[..]) {
            (Some("mad24"), &[a, b, c]) => ([a, b], c.widened()),
            _ => orders(self.operands("+")?)
                .into_iter()
                .find_map(|[product, within]| Some((product.operands("*")?, within)))?,
        };
        let dimension = Some(within.dimension_of("get_local_id")?);
        let fits = |[group, size]: [Node; 2]| {
            group.dimension_of("get_group_id") == dimension
                && size.dimension_of("get_local_size") == dimension
        };
        dimension.filter(|_| orders(factors).into_iter().any(fits))
    }

    pub fn is_within_spelled_out_id(self) -> bool {
        self.ancestors().take(6).any(|outer| outer.spelled_out_id().is_some())
    }
}

impl Syntax {
    /// The calls of work-item functions that take a dimension. It fails if one's dimension is not a constant, or if an
    /// unknown function may make such a call.
    pub fn work_item_calls(&self) -> Result<Vec<(Node<'_>, usize)>, Refusal> {
        let mut found = Vec::new();
        for (call, name) in self.kernel_nodes().filter_map(|node| Some((node, node.callee()?))) {
            if call.own_effects().contains(Effects::LANES) {
                return Err(Refusal::UsesLanes(name.to_string(), call.line()));
            } else if BY_DIMENSION.contains(&name) || name.ends_with("_linear_id") || name == "get_work_dim" {
                let not_fixed = || Refusal::VaryingDimension(name.to_string(), call.line());
                found.push((call, call.dimension_of(name).ok_or_else(not_fixed)?));
            }
        }
        Ok(found)
    }

    pub fn requires_group_size(&self) -> bool {
        self.headers(&self.kernel)
            .flat_map(Node::tokens_with_attributes)
            .any(|token| self.word(token).contains("reqd_work_group_size"))
    }

    /// Whether an array in `__local` memory is indexed by the work-item's place in its group with no loop to bound that.
    pub fn sizes_local_memory_by_group(&self) -> bool {
        let is_counter = |node: &Node| {
            node.variable().and_then(|each| each.declaration.parent()).is_some_and(Node::is_loop)
        };
        let stores = self.local_variables().into_iter().flat_map(|tile| Flow::of(tile).writes);
        let indices = stores.flat_map(Node::descendants).filter_map(|node| node.field(Field::Index));
        let uncounted = indices.filter(|index| !index.descendants().any(|node| is_counter(&node)));
        Node::ingredients(uncounted).iter().any(|node| node.callee() == Some("get_local_id"))
    }
}
