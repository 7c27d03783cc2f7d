//! How a kernel finds its place in the launch, and whether its work-items depend on their work-group.

use super::tree::{Field, NodeKind};
use super::{Flow, Node, Syntax};
use itertools::Itertools;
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

    /// The dimension, if this is `get_group_id(d) * get_local_size(d) + get_local_id(d)`.
    pub fn spelled_out_id(self) -> Option<usize> {
        let orders = |[a, b]: [Node<'a>; 2]| [[a.uncast(), b.uncast()], [b.uncast(), a.uncast()]];
        let (factors, within) = match (self.built_in(), &self.arguments()[..]) {
            (Some("mad24"), &[a, b, c]) => ([a, b], c.uncast()),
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

    fn is_within_spelled_out_id(self) -> bool {
        self.ancestors().take(6).any(|outer| outer.spelled_out_id().is_some())
    }
}

impl Syntax {
    /// The calls of work-item functions that take a dimension. It fails if one's dimension is not a constant.
    pub fn work_item_calls(&self) -> Result<Vec<(Node<'_>, usize)>, Refusal> {
        let mut found = Vec::new();
        for (call, name) in self.kernel_nodes().filter_map(|node| Some((node, node.callee()?))) {
            if BY_DIMENSION.contains(&name) || name.ends_with("_linear_id") || name == "get_work_dim" {
                let not_fixed = || Refusal::VaryingDimension(name.to_string(), call.line());
                found.push((call, call.dimension_of(name).ok_or_else(not_fixed)?));
            }
        }
        Ok(found)
    }

    pub fn calls(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Node<'_>> {
        self.kernel_nodes().find(|node| node.callee().is_some_and(&is_wanted))
    }

    /// How many `if` statements have a barrier within them, or within a helper that they call.
    pub fn branches_around_barriers(&self) -> usize {
        let is_barrier = |node: Node| node.built_in().is_some_and(|name| name.ends_with("barrier"));
        let waits = |node: &Node| is_barrier(*node) || self.called_by(*node).into_iter().any(is_barrier);
        let around = self.kernel_nodes().filter(waits).flat_map(Node::ancestors);
        around.filter(|outer| outer.kind() == NodeKind::IfStatement).unique().count()
    }

    pub fn requires_group_size(&self) -> bool {
        self.headers(&self.kernel)
            .flat_map(Node::tokens_with_attributes)
            .any(|token| self.word(token).contains("reqd_work_group_size"))
    }

    /// Fails if the result may depend on which work-items run in step.
    pub fn require_no_lanes(&self) -> Result<(), Refusal> {
        let assembly = self.kernel_nodes().find(|node| node.kind() == NodeKind::GnuAsmExpression);
        let user = self.calls(|name| {
            name.contains("sub_group")
                || name.starts_with("work_group_")
                || name.starts_with("__builtin_amdgcn")
        });
        user.or(assembly).map_or(Ok(()), |user| Err(Refusal::UsesLanes(user.word().to_string(), user.line())))
    }

    /// Fails unless each work-item does the same, whatever work-group it is in.
    pub fn require_independent_items(&self) -> Result<(), Refusal> {
        self.require_no_lanes()?;
        let is_about_groups =
            |name: &str| BY_DIMENSION[3..].contains(&name) || name == "barrier" || name.starts_with("async_");
        let depends = |node: &Node| match node.callee() {
            Some(name) => is_about_groups(name) && !node.is_within_spelled_out_id(),
            None => node.kind() == NodeKind::TypeQualifier && node.word().trim_start_matches("__") == "local",
        };
        match self.kernel_nodes().find(depends) {
            Some(node) => Err(Refusal::DependsOnGroup(node.word().to_string(), node.line())),
            None if self.requires_group_size() => Err(Refusal::RequiredGroup),
            None => Ok(()),
        }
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
