//! Writes the kernel and its helpers out again, with code put around their accesses.
//!
//! Each function is given `clm_`, which points to the work-item's state, `clm_turn`, and `clm_caller`, which numbers
//! the call in the kernel that led to it. The text is preprocessed, so an access in a macro is like any other.

use super::subject::Subject;
use crate::launch::{Input, Launch};
use itertools::Itertools;
use source::syntax::{AccessSite, Effects, Field, Node, NodeKind, Target, Variable};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

const CONTEXT: &str = "__private clm_state *clm_, uint clm_turn, uint clm_caller";

/// Text for one side of some tokens.
struct Bracket {
    tokens: Range<usize>,
    order: usize,
    text: String,
}

pub struct Program<'a> {
    subject: &'a Subject<'a>,
    /// Whether each loop has a turn of its own. Such loops are not unrolled, which keeps the build short.
    counts_rounds: bool,
    opening: HashMap<usize, Vec<Bracket>>,
    closing: HashMap<usize, Vec<Bracket>>,
    /// What follows the `(` of each call of a helper.
    passed: HashMap<usize, String>,
    replaced: HashMap<usize, String>,
    removed: HashSet<usize>,
    brackets: usize,
}

impl<'a> Program<'a> {
    pub fn new(subject: &'a Subject<'a>, counts_rounds: bool) -> Self {
        let mut program = Self {
            subject,
            counts_rounds,
            opening: HashMap::new(),
            closing: HashMap::new(),
            passed: HashMap::new(),
            replaced: HashMap::new(),
            removed: HashSet::new(),
            brackets: 0,
        };
        subject.syntax.root().children().for_each(|node| program.adapt_function(node));
        for node in subject.syntax.kernel_nodes() {
            if node.callee().is_some() && node.built_in().is_none() {
                program.pass_context(node);
            } else if node.is_loop() && counts_rounds {
                program.count_rounds(node);
            }
        }
        program
    }

    /// Functions that the kernel does not call go, since they may call helpers with the old arguments.
    fn adapt_function(&mut self, function: Node) {
        let Some(list) = function.signature().map(|_| function.parameter_list()) else { return };
        let definitions = function.syntax.definitions(function.function_name());
        let is_called = definitions.iter().any(|each| each.body().is_reachable());
        let is_kernel = definitions.contains(&function.syntax.kernel());
        if definitions.is_empty() || function == function.syntax.kernel() {
            return;
        } else if !is_called || is_kernel {
            return self.removed.extend(function.tokens_with_attributes());
        }
        if function.is_kernel() {
            let start = function.tokens_with_attributes().start;
            let type_start = function.field(Field::Type).map_or(start, |void| void.tokens().start);
            self.removed.extend(start..type_start);
        }
        self.add_parameters(list, CONTEXT, true);
    }

    fn add_parameters(&mut self, list: Node, added: &str, are_first: bool) {
        let Range { start, end } = list.tokens();
        let is_empty = end - start == 2 || (end - start == 3 && list.syntax.word(start + 1) == "void");
        if is_empty {
            self.removed.extend(start + 1..end - 1);
            self.replaced.insert(start, format!("({added}"));
        } else if are_first {
            self.replaced.insert(start, format!("({added},"));
        } else {
            self.replaced.insert(end - 1, format!(", {added})"));
        }
    }

    fn pass_context(&mut self, call: Node<'a>) {
        let Some(list) = call.field(Field::Arguments) else { return };
        let caller =
            self.subject.caller_number(call).map_or("clm_caller".into(), |number| format!("{number}u"));
        let turn = if self.counts_rounds { self.next_turn(call) } else { "0".into() };
        let comma = if call.arguments().is_empty() { "" } else { "," };
        self.passed.insert(list.tokens().start, format!("clm_, {turn}, {caller}{comma}"));
    }

    fn count_rounds(&mut self, the_loop: Node) {
        let turn = format!("clm_turn{}", the_loop.tokens().start);
        let first = format!("{{ uint {turn} = {};", self.next_turn(the_loop));
        self.wrap(the_loop.tokens_with_attributes(), first, "}".into());
        self.wrap(
            the_loop.body().tokens_with_attributes(),
            format!("{{ {turn}++; clm_->iterations++;"),
            "}".into(),
        );
    }

    pub fn turn(&self, node: Node) -> String {
        let innermost = node.ancestors().find(|outer| outer.is_loop());
        innermost.map_or("clm_turn".into(), |the_loop| format!("clm_turn{}", the_loop.tokens().start))
    }

    /// The first turn within a call or a loop.
    fn next_turn(&self, node: Node) -> String {
        format!("clm_mix({} ^ {}u)", self.turn(node), (node.tokens().start as u32).wrapping_mul(0x9e37_79b1))
    }

    /// If two wrappings are around the same tokens, the first is the outer one.
    pub fn wrap(&mut self, tokens: Range<usize>, before: String, after: String) {
        self.brackets += 1;
        let bracket = |text| Bracket { tokens: tokens.clone(), order: self.brackets, text };
        self.opening.entry(tokens.start).or_default().push(bracket(before));
        self.closing.entry(tokens.end - 1).or_default().push(bracket(after));
    }

    pub fn remove(&mut self, tokens: Range<usize>) {
        self.removed.extend(tokens);
    }

    /// Puts statements after a variable of the kernel's has been declared.
    pub fn after_declaration(&mut self, variable: Variable, statements: &str) {
        let body = variable.declaration.syntax.kernel().body();
        let is_in_body = body.contains(variable.declaration);
        let token = if is_in_body { variable.declaration.tokens().end - 1 } else { body.tokens().start };
        let word = variable.declaration.syntax.word(token);
        *self.replaced.entry(token).or_insert_with(|| word.into()) += &format!("\n{statements}\n");
    }

    /// Gives the kernel more parameters, and statements to start with. It has to be called first.
    pub fn start_kernel(&mut self, parameters: &str, statements: &str) {
        let kernel = self.subject.syntax.kernel();
        self.add_parameters(kernel.parameter_list(), parameters, false);
        let state = "clm_state clm_own; __private clm_state *clm_ = &clm_own; const uint clm_turn = 0, clm_caller = 0;";
        self.replaced.insert(kernel.body().tokens().start, format!("{{ {state}\n{statements}\n"));
    }

    /// Has a work-item run these statements last.
    pub fn end_kernel(&mut self, statements: &str) {
        let body = self.subject.syntax.kernel().body();
        for exit in body.descendants().filter(|node| node.kind() == NodeKind::ReturnStatement) {
            self.wrap(exit.tokens(), format!("{{ {statements}"), "}".into());
        }
        self.replaced.insert(body.tokens().end - 1, format!("; {statements} }}"));
    }

    /// Ends a work-item's loops once `clm_->iterations` has run down to zero. Those that a group has to make together go on.
    pub fn limit_loops(&mut self) {
        let is_alone = |node: &Node| !node.effects().intersects(Effects::BARRIER | Effects::LANES);
        for the_loop in self.subject.syntax.kernel_nodes().filter(|node| node.is_loop()).filter(is_alone) {
            let test = "{ if (clm_->iterations == 0) break; clm_->iterations--;";
            self.wrap(the_loop.body().tokens_with_attributes(), test.into(), "}".into());
        }
    }

    /// Writes other text in the place of a node.
    pub fn replace(&mut self, node: Node, text: String) {
        let Range { start, end } = node.tokens();
        self.replaced.insert(start, text);
        self.removed.extend(start + 1..end);
    }

    /// A node's text with nothing put around its accesses.
    pub fn copy(&self, node: Node) -> String {
        let word = |token| match self.passed.get(&token) {
            Some(context) => format!("({context}"),
            None => node.syntax.word(token).into(),
        };
        node.tokens().map(word).join(" ")
    }

    /// An expression for the number of bytes that an access moves.
    pub fn size(&self, site: &AccessSite) -> String {
        match site.target {
            Target::Object | Target::Component { .. } => format!("sizeof({})", self.copy(site.node)),
            Target::Pointer(pointer) => format!("sizeof(*({}))", self.copy(pointer)),
            Target::Elements { width, is_half: true, .. } => format!("{}", 2 * width),
            Target::Elements { width, pointer, .. } => {
                format!("({width} * sizeof(*({})))", self.copy(pointer))
            }
            Target::Texel { .. } => "1".into(),
        }
    }

    /// Runs `statements` just before an access. They find its address in `clm_at`, which is a pointer or a texel's
    /// coordinates, and may change that. A vector's component is reached through its vector.
    pub fn intercept(&mut self, site: &AccessSite, statements: &str) {
        let end = format!("); {statements} clm_at; }})");
        match site.target {
            Target::Object => self.intercept_object(site.node, &end),
            Target::Component { vector, .. } => self.intercept_object(vector, &end),
            Target::Pointer(value) => self.wrap(
                value.tokens(),
                format!("({{ __typeof__(({}) + 0) clm_at = (", self.copy(value)),
                end,
            ),
            Target::Texel { coordinate } => {
                let start = format!("({{ __typeof__(((void)0, {})) clm_at = (", self.copy(coordinate));
                self.wrap(coordinate.tokens(), start, end)
            }
            Target::Elements { offset, pointer, step, .. } => {
                let between =
                    format!("); __typeof__(({}) + 0) clm_at = {step} * clm_offset + (", self.copy(pointer));
                self.replaced.insert(offset.tokens().end, between);
                self.wrap(
                    offset.tokens().start..pointer.tokens().end,
                    "0, ({ size_t clm_offset = (".into(),
                    end,
                );
            }
        }
    }

    fn intercept_object(&mut self, object: Node, end: &str) {
        // A pointer to a member forgets that its struct is packed.
        let alignment = if self.subject.has_packed_structs { "__attribute__((aligned(1)))" } else { "" };
        let start = format!(
            "(*({{ typedef __typeof__({}) {alignment} clm_type; clm_type *clm_at = &(",
            self.copy(object)
        );
        self.wrap(object.tokens(), start, format!("{end})"));
    }

    /// The launch with this text after `prelude`, and with more inputs.
    pub fn launch(mut self, prelude: &str, added: Vec<Input>) -> Launch {
        let syntax = self.subject.syntax;
        // The build's macros have been expanded already, and one may have the name of a variable of ours.
        let macros = syntax.text.settable.iter().filter(|name| syntax.text.macros.has(name));
        let undefined = macros.map(|name| format!("#undef {name}\n")).join("");
        let mut text = format!("#pragma clang diagnostic ignored \"-Weverything\"\n{undefined}{prelude}\n");
        for token in 0..syntax.text.tokens.len() {
            let mut opening = self.opening.remove(&token).unwrap_or_default();
            opening.sort_by_key(|bracket| (Reverse(bracket.tokens.end), bracket.order));
            opening.iter().for_each(|bracket| text += &bracket.text);
            let is_removed = self.removed.contains(&token);
            for pragma in syntax.text.pragmas.get(&token).into_iter().flatten() {
                let is_for_a_loop = !pragma.starts_with("OPENCL");
                if !(is_for_a_loop && (is_removed || self.counts_rounds)) {
                    text += &format!("\n#pragma {pragma}\n");
                }
            }
            let word = self.replaced.get(&token).map_or(syntax.word(token), String::as_str);
            if !is_removed {
                text += word;
                text += self.passed.get(&token).map_or("", String::as_str);
                text.push(if matches!(word, ";" | "{" | "}") { '\n' } else { ' ' });
            }
            let mut closing = self.closing.remove(&token).unwrap_or_default();
            closing.sort_by_key(|bracket| Reverse((bracket.tokens.start, bracket.order)));
            closing.iter().for_each(|bracket| text += &bracket.text);
        }
        let mut source = self.subject.launch.source.clone();
        source.files[0].text = text.into();
        let mut launch = self.subject.launch.clone().with_source(source);
        launch.inputs.extend(added);
        launch
    }
}
