//! PTX, the virtual instruction set that NVIDIA's driver gives as a program's binary.

use super::{Instruction, before, label};
use crate::base::text::one_line;
use crate::diagnose::explain::KERNEL;
use crate::diagnose::explain::code::{Code, Line, Role};

/// The first word after a directive such as `.target`.
pub fn directive<'a>(ptx: &'a str, name: &str) -> Option<&'a str> {
    ptx.lines().find_map(|line| {
        let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
        (words.next() == Some(name)).then(|| words.next())?
    })
}

pub fn parse(ptx: &str) -> Option<Code> {
    let is_header =
        |line: &&str| line.split_once(".entry").is_some_and(|(_, name)| before(name, "(").trim() == KERNEL);
    let from_header = ptx.lines().map(|line| before(line, "//").trim()).skip_while(|line| !is_header(line));
    let mut body = String::new();
    let mut depth = 0;
    for line in from_header.skip_while(|line| !line.contains('{')) {
        // Some directives end with no semicolon.
        if !line.starts_with('.') {
            body.extend([line, " "]);
        }
        depth += line.matches('{').count() as isize - line.matches('}').count() as isize;
        if depth <= 0 {
            return Some(Code(body.split(';').flat_map(statement).collect()));
        }
    }
    None
}

/// The labels and the instruction between two semicolons.
fn statement(text: &str) -> Vec<Line> {
    let text = one_line(text);
    let mut lines = Vec::new();
    let mut rest = text.trim_start_matches(['{', '}', ' ']);
    // An opcode may hold `::`, but has a dot before it.
    while let Some((name, after)) = rest.split_once(':').filter(|(name, _)| !name.contains([' ', '.'])) {
        lines.push(label(name));
        rest = after.trim_start_matches(['{', '}', ' ']);
    }
    lines.extend(
        (!rest.is_empty()).then(|| Line { text: rest.into(), role: role(&Instruction::split(rest)) }),
    );
    lines
}

fn role(instruction: &Instruction) -> Role {
    let in_space = |space| instruction.modifiers().any(|modifier| before(modifier, "::") == space);
    let load = |words| Role::Load { instruction: instruction.opcode.into(), class: None, words };
    match instruction.stem() {
        "bra" => Role::Jump { to: instruction.operands.into(), always: !instruction.guarded },
        "ret" | "exit" if !instruction.guarded => Role::End,
        "st" if in_space("shared") => Role::LocalStore,
        // PTX's `local` is OpenCL's private memory.
        "ld" | "ldu" if !in_space("param") && !in_space("local") => load(words(instruction)),
        "tex" | "suld" => load(1),
        _ => Role::Other,
    }
}

/// From modifiers such as `.v4.u32`.
fn words(instruction: &Instruction) -> u32 {
    let number = |letters: &[char]| {
        instruction.modifiers().find_map(|modifier| modifier.strip_prefix(letters)?.parse::<u8>().ok())
    };
    u32::from(number(&['v']).unwrap_or(1))
        * u32::from(number(&['b', 'u', 's', 'f']).unwrap_or(32)).div_ceil(32)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loads(ptx: &str) -> Vec<(String, u32)> {
        parse(ptx).unwrap().table_loads().into_iter().map(|loads| (loads.instruction, loads.words)).collect()
    }

    #[test]
    fn the_table_is_told_from_parameters_staging_and_the_checksum() {
        let local = include_str!("../../../../tests/fixtures/explain/local.ptx");
        assert!(local.contains("ld.global") && local.contains("ld.param"));
        assert_eq!(loads(local), [("ld.shared.u32".into(), 16)]);
        assert_eq!(
            loads(include_str!("../../../../tests/fixtures/explain/constant.ptx")),
            [("ld.const.u32".into(), 16)]
        );
    }

    #[test]
    fn inline_blocks_directives_and_long_opcodes_are_read() {
        let ptx = ".visible .entry read_table(\n.param .u32 p\n)\n{\nBB0_1:\n.loc 1 2 3\n\
            ld.param.u32 %r1, [p];\n{ .reg .b32 t; tex.1d.v4.u32.s32 {%r1, %r2, %r3, %r4},\n[p, {%r5}]; }\n\
            ld.global.nc.L2::128B.v2.u64 {%rd1, %rd2}, [%rd3]; // ld.const.u32 }\n@%p1 bra BB0_1;\nret;\n}";
        assert_eq!(loads(ptx), [("tex.1d.v4.u32.s32".into(), 1), ("ld.global.nc.L2::128B.v2.u64".into(), 4)]);
        assert_eq!(parse(&ptx.replace("read_table", "read_table_2")), None);
        assert_eq!(parse(ptx.trim_end_matches('}')), None);
    }
}
