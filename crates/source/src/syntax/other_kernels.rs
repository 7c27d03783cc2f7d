//! Finds the kernels that can be left out of a build, which may be most of its time.

use super::{Node, NodeKind, Syntax};
use itertools::Itertools;

impl Syntax {
    /// The text of each kernel in the main file that nothing else names, and that is all its own.
    pub fn other_kernels(&self) -> Vec<String> {
        let mentions = self.text.tokens.iter().map(|token| &*token.text).counts();
        let is_spare = |function: &Node| {
            function.kind() == NodeKind::FunctionDefinition
                && function.is_kernel()
                && *function != self.kernel()
                && mentions.get(function.function_name()) == Some(&1)
        };
        self.root().children().filter(is_spare).filter_map(|kernel| self.own_text(kernel)).collect()
    }

    /// `None` if a macro may give more than the kernel, or if one of its directives matters to what follows.
    fn own_text(&self, kernel: Node) -> Option<String> {
        let tokens = kernel.tokens_with_attributes();
        let [first, last] =
            [tokens.start, tokens.end - 1].map(|token| self.origin(token).filter(|it| it.file == 0));
        let bytes = first?.bytes.start..last?.bytes.end;
        let is_outside = |token: usize| {
            self.origin(token).is_none_or(|it| it.file != 0 || !bytes.contains(&it.bytes.start))
        };
        let next = Some(tokens.end).filter(|&next| next < self.text.tokens.len());
        let mut neighbours = tokens.start.checked_sub(1).into_iter().chain(next);
        let has_whole_conditionals =
            self.text.conditionals.iter().filter(|it| it.file == 0).all(|conditional| {
                let [starts, ends] =
                    [conditional.bytes.start, conditional.bytes.end].map(|at| bytes.contains(&at));
                starts == ends
            });
        let text = &self.source().files[0].text[bytes.clone()];
        let has_lasting_line =
            text.lines().filter_map(|line| line.trim_start().strip_prefix('#')).any(|directive| {
                !["if", "el", "endif", "pragma unroll"]
                    .iter()
                    .any(|word| directive.trim_start().starts_with(word))
            });
        (neighbours.all(is_outside) && has_whole_conditionals && !has_lasting_line).then(|| text.into())
    }
}
