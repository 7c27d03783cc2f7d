//! A kernel's instructions, its loads, and which of those load the table.
//!
//! A timed kernel also loads its parameters, an image's descriptor and the group's checksum, often with
//! the same instruction. Those loads run once; the table's are in a loop. The only other loop that
//! loads is the one that stages a `__local` table, and only that one stores to local memory.

use base::text::fingerprint;
use itertools::Itertools;
use model::case::{Case, Pattern};
use model::results::explanation::{Address, KernelLoads, LoadClass, Loads, gather};
use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// The text has neither comments nor the instruction's address.
    pub text: String,
    pub role: Role,
    pub place: Option<Position>,
}

/// Where in the source an instruction came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Position {
    pub file: PathBuf,
    pub line: u32,
    pub column: Option<u32>,
}

impl Position {
    /// Compilers write 0 for a line or a column that they do not know.
    pub fn new(file: PathBuf, line: u32, column: u32) -> Option<Self> {
        (line > 0).then(|| Self { file, line, column: (column > 0).then_some(column) })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Load {
    /// It has its cache modifiers, but not its operands.
    pub instruction: String,
    pub class: LoadClass,
    /// What it fetches for one work-item. A texel whose size the code does not tell counts as one word.
    pub bytes: u32,
}

#[derive(PartialEq)]
pub struct FoundLoad<'a> {
    pub load: &'a Load,
    pub place: Option<&'a Position>,
    pub in_loop: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// The line's text is its name.
    Label,
    Jump {
        to: String,
        always: bool,
    },
    /// Execution never goes on to the next line.
    End,
    Call {
        /// Whether the function's lines follow the kernel's.
        is_listed: bool,
    },
    /// It loads anything that is not known to be an argument of the kernel.
    Load(Load),
    LocalStore,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Code(pub Vec<Line>);

impl Code {
    pub fn describe(&self, case: &Case) -> KernelLoads {
        let text = self.0.iter().flat_map(|line| line.text.bytes().chain([b'\n']));
        KernelLoads {
            path: case.path.name.into(),
            address: if case.pattern == Pattern::Same { Address::Uniform } else { Address::PerLane },
            alias: case.alias,
            loads: self.table_loads(),
            code_hash: format!("{:016x}", fingerprint(text)),
        }
    }

    pub fn has_call(&self) -> bool {
        self.0.iter().any(|line| matches!(line.role, Role::Call { .. }))
    }

    pub fn loads(&self) -> Vec<FoundLoad<'_>> {
        let in_loops: HashSet<usize> = self.loops().flatten().collect();
        let found = self.0.iter().enumerate().filter_map(|(at, line)| match &line.role {
            Role::Load(load) => {
                Some(FoundLoad { load, place: line.place.as_ref(), in_loop: in_loops.contains(&at) })
            }
            _ => None,
        });
        found.collect()
    }

    pub fn table_loads(&self) -> Vec<Loads> {
        let is_staging = |lines: &[usize]| lines.iter().any(|&at| self.0[at].role == Role::LocalStore);
        let in_read_loops = self.loops().filter(|lines| !is_staging(lines)).flatten().sorted();
        let loads = in_read_loops.filter_map(|at| match &self.0[at].role {
            Role::Load(load) if load.class != LoadClass::Private => {
                Some(((&load.instruction, load.class), load.bytes.div_ceil(4)))
            }
            _ => None,
        });
        let total = |((instruction, class), words): ((&String, LoadClass), Vec<u32>)| Loads {
            instruction: instruction.clone(),
            class: Some(class),
            count: words.len() as u32,
            words: words.iter().sum(),
        };
        gather(loads).into_iter().map(total).collect()
    }

    /// The lines of each loop, found as cycles in the control flow. The order of lines cannot tell this:
    /// compilers put cold blocks last, and jump back from them with no loop at all.
    fn loops(&self) -> impl Iterator<Item = Vec<usize>> {
        let labels = self.0.iter().enumerate().filter(|(_, line)| line.role == Role::Label);
        let labels: HashMap<&str, usize> = labels.map(|(at, line)| (&*line.text, at)).collect();
        let edges = self.0.iter().enumerate().flat_map(|(at, line)| {
            let successors = match &line.role {
                Role::End => [None, None],
                Role::Jump { to, always } => [labels.get(&**to).copied(), (!always).then_some(at + 1)],
                _ => [Some(at + 1), None],
            };
            successors.into_iter().flatten().map(move |next| (at, next))
        });
        kosaraju_scc(&DiGraphMap::<usize, ()>::from_edges(edges)).into_iter().filter(|lines| lines.len() > 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The loads found in words such as `a:` (label), `?a` and `!a` (jumps) and `LOAD`.
    fn found(words: &str) -> Vec<String> {
        let line = |word: &str| {
            let role = match word.split_at(1) {
                (mark @ ("?" | "!"), to) => Role::Jump { to: to.into(), always: mark == "!" },
                _ if word.ends_with(':') => Role::Label,
                _ if word == "end" => Role::End,
                _ if word == "stage" => Role::LocalStore,
                _ => Role::Load(Load { instruction: word.into(), class: LoadClass::Global, bytes: 4 }),
            };
            Line { text: word.trim_end_matches(':').into(), role, place: None }
        };
        Code(words.split(' ').map(line).collect())
            .table_loads()
            .into_iter()
            .map(|loads| loads.instruction)
            .collect()
    }

    #[test]
    fn only_the_read_loop_counts() {
        assert_eq!(found("PARAMETER a: STAGING stage ?a b: TABLE ?b stage CHECKSUM end"), ["TABLE"]);
    }

    #[test]
    fn a_jump_back_need_not_be_a_loop() {
        assert_eq!(found("?cold back: CHECKSUM end cold: PARAMETER loop: TABLE ?loop !back"), ["TABLE"]);
        assert!(found("HOISTED a: ?a ?nowhere").is_empty());
    }
}
