//! AMD's GCN, CDNA and RDNA code, as `clang -S` or `llvm-objdump` prints it.

use super::{Instruction, before, label};
use crate::base::text::one_line;
use crate::diagnose::explain::KERNEL;
use crate::diagnose::explain::code::{Code, Line, Role};
use itertools::Itertools;

/// Words after the operands that say how a load is cached.
const CACHE_MODIFIERS: [&str; 8] = ["glc", "slc", "dlc", "sc0", "sc1", "nt", "th", "scope"];

pub fn parse(listing: &str) -> Option<Code> {
    let lines = listing.lines().map(|line| one_line(before(before(line, ";"), "//")));
    let mut lines = lines.skip_while(|line| label_name(line) != Some(KERNEL));
    lines.next()?;
    let mut code = Vec::new();
    for text in lines {
        match label_name(&text) {
            Some(name) if is_block(name) => code.push(label(name)),
            Some(_) => break,
            None if text.is_empty() || text.starts_with('.') => {}
            None => code.push(Line { role: role(&Instruction::split(&text)), text }),
        }
    }
    Some(Code(code))
}

/// Whether the kernel calls a function, whose loads and stores are then out of sight.
pub fn has_call(code: &Code) -> bool {
    code.0.iter().any(|line| line.text.starts_with("s_swappc"))
}

/// From the compiler's `name:` or the disassembler's `0000000000000100 <name>:`.
fn label_name(line: &str) -> Option<&str> {
    Some(line.strip_suffix(':')?.rsplit('<').next()?.trim_end_matches('>'))
}

/// Whether a label is inside a function: `.LBB2_5` or `L3`.
fn is_block(name: &str) -> bool {
    name.starts_with(".LBB") || name.strip_prefix('L').is_some_and(|number| number.parse::<u32>().is_ok())
}

fn role(instruction: &Instruction) -> Role {
    let Instruction { opcode, operands, .. } = *instruction;
    let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| opcode.starts_with(prefix));
    let load = |class| {
        let modifiers = operands.split(' ').filter(|word| CACHE_MODIFIERS.contains(&before(word, ":")));
        let instruction = [opcode].into_iter().chain(modifiers).join(" ");
        Role::Load { instruction, class: Some(class), words: registers(before(operands, ",")) }
    };
    if is(&["s_branch", "s_cbranch"]) {
        Role::Jump { to: operands.into(), always: opcode == "s_branch" }
    } else if is(&["s_endpgm"]) {
        Role::End
    } else if is(&["ds_write", "ds_store"]) {
        Role::LocalStore
    } else if is(&["s_load", "s_buffer_load"]) {
        load("scalar")
    } else if is(&["global_load", "flat_load", "buffer_load", "tbuffer_load", "image_load"]) {
        load("vector")
    } else if is(&["ds_read", "ds_load"]) {
        load("local")
    } else {
        Role::Other
    }
}

/// How many 32-bit registers `v3` or `s[16:23]` names.
fn registers(operand: &str) -> u32 {
    let range = || {
        let (first, last) = operand.split_once('[')?.1.strip_suffix(']')?.split_once(':')?;
        last.parse::<u16>().ok()?.checked_sub(first.parse().ok()?)
    };
    u32::from(range().unwrap_or(0)) + 1
}
