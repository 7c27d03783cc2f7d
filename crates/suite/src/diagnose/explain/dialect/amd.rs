//! AMD's GCN, CDNA and RDNA code, as `clang -S` or `llvm-objdump` prints it.

use super::{Files, Instruction, before, label, with_callees};
use crate::diagnose::explain::code::{Code, Line, Load, Position, Role};
use base::text::one_line;
use itertools::Itertools;
use model::results::explanation::LoadClass;
use std::collections::HashSet;
use std::ops::RangeInclusive;

/// Words after the operands that say how a load is cached.
const CACHE_MODIFIERS: [&str; 8] = ["glc", "slc", "dlc", "sc0", "sc1", "nt", "th", "scope"];

const RETURN_ADDRESS: &str = "s[30:31]";
/// Every function starts with pointers to the kernel's arguments and launch in scalar registers below this.
const PRELOADED_REGISTERS: u16 = 16;

pub fn parse(listing: &str, kernel: &str) -> Option<Code> {
    let files = Files::of(listing);
    let own = function(listing, kernel, &files)?;
    let own_length = own.len();
    let mut lines = with_callees(own, |name| function(listing, name, &files), symbol);
    // A disassembly has only a number where the compiler's listing names the function.
    let has_callees = lines.len() > own_length;
    for line in &mut lines {
        if let Role::Call { is_listed } = &mut line.role {
            *is_listed = has_callees;
        }
    }
    Some(Code(lines))
}

fn function(listing: &str, name: &str, files: &Files) -> Option<Vec<Line>> {
    let lines = listing.lines().map(|line| (line, one_line(before(before(line, ";"), "//"))));
    let mut lines = lines.skip_while(|(_, text)| label_name(text) != Some(name));
    lines.next()?;
    let is_oldest = listing.contains("amdhsa--gfx6") || listing.contains(" addr64");
    let (mut code, mut place) = (Vec::new(), None);
    for (line, text) in lines {
        if let Some(name) = label_name(&text) {
            match name {
                _ if is_block(name) => code.push(label(name)),
                _ if name.starts_with(".L") || name.ends_with("$local") => {}
                _ => break,
            }
        } else if let Some(operands) = text.strip_prefix(".loc ") {
            place = files.place(operands);
        } else if let Some((file, number)) = disassembled_place(line) {
            place = Position::new(file.into(), number, 0);
        } else if !text.is_empty() && !text.starts_with('.') {
            // Only the oldest GPUs read global memory with the instruction that reloads a spill.
            let may_be_global = is_oldest && !line.ends_with("Folded Reload");
            code.push(Line {
                role: role(&Instruction::split(&text), may_be_global),
                text,
                place: place.clone(),
            });
        }
    }
    hide_arguments(&mut code);
    Some(code)
}

/// Reads the disassembler's `; /folder/k.cl:12`.
fn disassembled_place(line: &str) -> Option<(&str, u32)> {
    let (file, number) = line.strip_prefix("; ")?.rsplit_once(':')?;
    Some((file, number.parse().ok()?))
}

/// The `name` of an operand such as `name@rel32@lo+4`.
fn symbol(line: &Line) -> Option<&str> {
    line.text.split_once('@')?.0.rsplit(' ').next()
}

/// Scalar loads fetch both arguments and data. Those of arguments use a pointer that the function
/// started with, or a copy of one.
fn hide_arguments(lines: &mut [Line]) {
    let mut preloaded: HashSet<u16> = (0..PRELOADED_REGISTERS).collect();
    for line in lines {
        let Instruction { opcode, operands, .. } = Instruction::split(&line.text);
        let mut operands = operands.split(", ").map(|operand| registers(operand.strip_prefix('s')?));
        let (written, read) = (operands.next().flatten(), operands.next().flatten());
        let reads_preloaded = read.is_some_and(|mut read| read.all(|register| preloaded.contains(&register)));
        if reads_preloaded && opcode.starts_with("s_load") {
            line.role = Role::Other;
        }
        for register in written.into_iter().flatten() {
            match reads_preloaded && opcode.starts_with("s_mov_b") {
                true => preloaded.insert(register),
                false => preloaded.remove(&register),
            };
        }
    }
}

/// Reads the compiler's `name:` or the disassembler's `0000000000000100 <name>:`.
fn label_name(line: &str) -> Option<&str> {
    Some(line.strip_suffix(':')?.rsplit('<').next()?.trim_end_matches('>'))
}

/// Whether a label is inside a function: `.LBB2_5` or `L3`.
fn is_block(name: &str) -> bool {
    name.starts_with(".LBB") || name.strip_prefix('L').is_some_and(|number| number.parse::<u32>().is_ok())
}

fn role(instruction: &Instruction, may_be_global: bool) -> Role {
    let Instruction { opcode, operands, .. } = *instruction;
    let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| opcode.starts_with(prefix));
    let load = |class| {
        let modifiers = operands.split(' ').filter(|word| CACHE_MODIFIERS.contains(&before(word, ":")));
        let instruction = [opcode].into_iter().chain(modifiers).join(" ");
        Role::Load(Load { instruction, class, bytes: bytes(opcode, before(operands, ",")) })
    };
    if is(&["s_branch", "s_cbranch"]) {
        Role::Jump { to: operands.into(), always: opcode == "s_branch" }
    } else if is(&["s_endpgm"]) || (opcode == "s_setpc_b64" && operands == RETURN_ADDRESS) {
        Role::End
    } else if is(&["s_swappc"]) {
        Role::Call { is_listed: false }
    } else if is(&["ds_write", "ds_store"]) {
        Role::LocalStore
    } else if is(&["s_load", "s_buffer_load"]) {
        load(LoadClass::Scalar)
    } else if is(&["scratch_load"]) || (is(&["buffer_load"]) && is_stack(instruction, may_be_global)) {
        load(LoadClass::Private)
    } else if is(&[
        "global_load",
        "flat_load",
        "buffer_load",
        "tbuffer_load",
        "image_load",
        "image_sample",
        "image_gather",
    ]) {
        load(LoadClass::Vector)
    } else if is(&["ds_read", "ds_load"]) {
        load(LoadClass::Local)
    } else {
        Role::Other
    }
}

/// Whether a `buffer_load` reads private memory. Images use it too, with a format. Where it `may_be_global`,
/// only an offset register tells.
fn is_stack(instruction: &Instruction, may_be_global: bool) -> bool {
    !instruction.opcode.contains("format") && (!may_be_global || instruction.operands.contains("offen"))
}

/// The opcode names a size below a word, and the destination tells any other.
fn bytes(opcode: &str, destination: &str) -> u32 {
    let has = |sizes: &[&str]| opcode.split('_').any(|part| sizes.contains(&part));
    if has(&["ubyte", "sbyte", "u8", "i8"]) {
        1
    } else if has(&["ushort", "sshort", "short", "u16", "i16", "b16"]) {
        2
    } else {
        4 * destination.get(1..).and_then(registers).map_or(1, |registers| registers.count() as u32)
    }
}

/// The registers that `3` or `[16:23]` names, after the letter of their kind.
fn registers(numbers: &str) -> Option<RangeInclusive<u16>> {
    let numbers = before(numbers, " ").trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    Some(first.parse().ok()?..=last.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loads(body: &str) -> Vec<(LoadClass, u32)> {
        let code = parse(&format!("k:\n{body}"), "k").unwrap();
        code.loads().iter().map(|found| (found.load.class, found.load.bytes)).collect()
    }

    #[test]
    fn a_pointer_to_the_arguments_is_followed_until_it_is_overwritten() {
        let body = "s_mov_b64 s[20:21], s[4:5]\ns_load_dwordx2 s[4:5], s[4:5], 0x0\n\
                    s_load_dwordx4 s[8:11], s[20:21], 0x8\ns_load_dword s0, s[4:5], 0x0";
        assert_eq!(loads(body), [(LoadClass::Scalar, 4)]);
    }

    #[test]
    fn the_oldest_gpus_read_spills_and_global_memory_alike() {
        let load = "buffer_load_dword v1, off, s[0:3], 0";
        assert_eq!(loads(load), [(LoadClass::Private, 4)]);
        let body = format!("{load} addr64\n{load}\n{load} offen\n{load} ; 4-byte Folded Reload");
        let classes = [LoadClass::Vector, LoadClass::Vector, LoadClass::Private, LoadClass::Private];
        assert_eq!(loads(&body), classes.map(|class| (class, 4)));
    }

    #[test]
    fn a_function_is_listed_once_however_often_it_is_called() {
        let call = "s_add_u32 s4, s4, f@rel32@lo+4\ns_swappc_b64 s[30:31], s[4:5]\n";
        let body = format!(
            "{call}{call}s_endpgm\nf:\nglobal_load_ubyte v0, v[0:1], off\n{call}g:\nds_read_b32 v0, v0"
        );
        assert_eq!(loads(&body), [(LoadClass::Vector, 1)]);
    }
}
