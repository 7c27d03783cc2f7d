//! PTX, the virtual instruction set that NVIDIA's driver gives as a program's binary.

use super::{Files, Instruction, before, label, with_callees};
use crate::diagnose::explain::code::{Code, Line, Load, Position, Role};
use base::text::one_line;
use model::results::explanation::LoadClass;

/// The first word after a directive such as `.target`.
pub fn directive<'a>(ptx: &'a str, name: &str) -> Option<&'a str> {
    ptx.lines().find_map(|line| {
        let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
        (words.next() == Some(name)).then(|| words.next())?
    })
}

pub fn parse(ptx: &str, kernel: &str) -> Option<Code> {
    let files = Files::of(ptx);
    let own = function(ptx, kernel, &files)?;
    Some(Code(with_callees(own, |name| function(ptx, name, &files), callee)))
}

/// The name in `f(...)` or in `(result) f, (arguments)`.
fn name_after_result(text: &str) -> &str {
    let text = text.trim_start();
    let rest = text.strip_prefix('(').and_then(|rest| rest.split_once(')')).map_or(text, |(_, rest)| rest);
    rest.split(['(', ',', ' ', '\t']).find(|word| !word.is_empty()).unwrap_or_default()
}

fn callee(line: &Line) -> Option<&str> {
    matches!(line.role, Role::Call { .. }).then(|| name_after_result(Instruction::split(&line.text).operands))
}

fn function(ptx: &str, name: &str, files: &Files) -> Option<Vec<Line>> {
    let is_header = |line: &str| {
        let rest = line.split_once(".entry").or(line.split_once(".func"));
        rest.is_some_and(|(_, rest)| name_after_result(rest) == name)
    };
    let mut lines = ptx.lines().map(|line| before(line, "//").trim());
    // A header that ends in a semicolon only declares the function.
    while !lines
        .by_ref()
        .skip_while(|line| !is_header(line))
        .find(|line| line.contains(['{', ';']))?
        .contains('{')
    {}
    let (mut code, mut pending, mut place, mut depth) = (Vec::new(), String::new(), None, 1);
    for line in lines {
        if let Some(operands) = line.strip_prefix(".loc").filter(|rest| rest.starts_with([' ', '\t'])) {
            place = files.place(operands);
        } else if !line.starts_with('.') {
            // Some directives end with no semicolon, so all are left out.
            pending.extend([line, " "]);
        }
        if let Some((whole, rest)) = pending.rsplit_once(';') {
            code.extend(whole.split(';').flat_map(|text| statement(text, &place)));
            pending = rest.into();
        }
        depth += line.matches('{').count() as isize - line.matches('}').count() as isize;
        if depth <= 0 {
            return Some(code);
        }
    }
    None
}

/// The labels and the instruction between two semicolons.
fn statement(text: &str, place: &Option<Position>) -> Vec<Line> {
    let text = one_line(text);
    let mut lines = Vec::new();
    let mut rest = text.trim_start_matches(['{', '}', ' ']);
    // An opcode may hold `::`, but has a dot before it.
    while let Some((name, after)) = rest.split_once(':').filter(|(name, _)| !name.contains([' ', '.'])) {
        lines.push(label(name));
        rest = after.trim_start_matches(['{', '}', ' ']);
    }
    lines.extend((!rest.is_empty()).then(|| Line {
        text: rest.into(),
        role: role(&Instruction::split(rest)),
        place: place.clone(),
    }));
    lines
}

fn role(instruction: &Instruction) -> Role {
    let in_space = |space| instruction.modifiers().any(|modifier| before(modifier, "::") == space);
    let load = |class, bytes| Role::Load(Load { instruction: instruction.opcode.into(), class, bytes });
    match instruction.stem() {
        "bra" => Role::Jump { to: instruction.operands.into(), always: !instruction.guarded },
        "ret" | "exit" if !instruction.guarded => Role::End,
        "st" if in_space("shared") => Role::LocalStore,
        "call" => Role::Call { is_listed: true },
        "ld" | "ldu" if !in_space("param") => {
            let spaces = [
                ("shared", LoadClass::Local),
                // PTX's `local` is OpenCL's private memory.
                ("local", LoadClass::Private),
                ("const", LoadClass::Constant),
                ("nc", LoadClass::ReadOnly),
            ];
            let class = spaces.into_iter().find(|(space, _)| in_space(space));
            load(class.map_or(LoadClass::Global, |(_, class)| class), bytes(instruction))
        }
        "tex" | "suld" => load(LoadClass::Image, 4),
        _ => Role::Other,
    }
}

/// Reads the size from modifiers such as `.v4.u32`.
fn bytes(instruction: &Instruction) -> u32 {
    let number = |letters: &[char]| {
        instruction.modifiers().find_map(|modifier| modifier.strip_prefix(letters)?.parse::<u8>().ok())
    };
    u32::from(number(&['v']).unwrap_or(1)) * u32::from(number(&['b', 'u', 's', 'f']).unwrap_or(32)) / 8
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loads(ptx: &str) -> Vec<(String, u32)> {
        parse(ptx, "read_table")
            .unwrap()
            .table_loads()
            .into_iter()
            .map(|loads| (loads.instruction, loads.words))
            .collect()
    }

    #[test]
    fn the_table_is_told_from_parameters_staging_and_the_checksum() {
        let local = include_str!("../../../../../../tests/fixtures/explain/local.ptx");
        assert!(local.contains("ld.global") && local.contains("ld.param"));
        assert_eq!(loads(local), [("ld.shared.u32".into(), 16)]);
        assert_eq!(
            loads(include_str!("../../../../../../tests/fixtures/explain/constant.ptx")),
            [("ld.const.u32".into(), 16)]
        );
    }

    #[test]
    fn inline_blocks_directives_and_long_opcodes_are_read() {
        let ptx = ".visible .entry read_table(\n.param .u32 p\n)\n{\nBB0_1:\n.loc 1 2 3\n\
            ld.param.u32 %r1, [p];\n{ .reg .b32 t; tex.1d.v4.u32.s32 {%r1, %r2, %r3, %r4},\n[p, {%r5}]; }\n\
            ld.global.nc.L2::128B.v2.u64 {%rd1, %rd2}, [%rd3]; // ld.const.u32 }\n@%p1 bra BB0_1;\nret;\n}";
        assert_eq!(loads(ptx), [("tex.1d.v4.u32.s32".into(), 1), ("ld.global.nc.L2::128B.v2.u64".into(), 4)]);
        assert_eq!(parse(&ptx.replace("read_table", "read_table_2"), "read_table"), None);
        assert_eq!(parse(ptx.trim_end_matches('}'), "read_table"), None);
    }

    #[test]
    fn a_called_function_is_found_past_its_declaration() {
        let header = ".func (.param .b32 result) f(\n.param .b64 p\n)\n";
        let ptx = format!(
            "{header};\n.entry k()\n{{\ncall.uni (result),\nf,\n(p);\nret;\n}}\n{header}{{\nld.global.u8 %r, [%p];\nret;\n}}"
        );
        let code = parse(&ptx, "k").unwrap();
        assert_eq!(Vec::from_iter(code.loads().iter().map(|found| found.load.bytes)), [1]);
    }
}
