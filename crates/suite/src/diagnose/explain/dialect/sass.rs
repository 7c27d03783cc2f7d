//! NVIDIA's machine code, as `nvdisasm` prints it.

use super::{Instruction, before, label};
use crate::diagnose::explain::code::{Code, Line, Load, Position, Role};
use base::text::one_line;
use model::results::explanation::LoadClass;

pub fn parse(listing: &str, kernel: &str) -> Option<Code> {
    let start = format!(".text.{kernel}:");
    let mut lines = listing.lines().map(str::trim).skip_while(|line| *line != start);
    lines.next()?;
    let (mut code, mut place) = (Vec::new(), None);
    for text in lines.take_while(|line| !line.starts_with(".section")) {
        match text.strip_prefix("//## File \"") {
            Some(rest) => place = source_place(rest),
            None => code.extend(line(text, &place)),
        }
    }
    Some(Code(code))
}

/// Reads `k.cl", line 12`.
fn source_place(text: &str) -> Option<Position> {
    let (file, rest) = text.split_once("\", line ")?;
    Position::new(file.into(), before(rest, " ").parse().ok()?, 0)
}

fn line(text: &str, place: &Option<Position>) -> Option<Line> {
    // An instruction follows its address, which is written as a comment.
    let Some((_, instruction)) = text.strip_prefix("/*").and_then(|text| text.split_once("*/")) else {
        return text.strip_suffix(':').map(label);
    };
    // Braces pair instructions that are issued together.
    let text = one_line(before(instruction, ";").trim_matches([' ', '\t', '{', '}']));
    Some(Line { role: role(&Instruction::split(&text)), text, place: place.clone() })
}

fn role(instruction: &Instruction) -> Role {
    let Instruction { guarded, opcode, operands } = *instruction;
    let bits = instruction
        .modifiers()
        .find_map(|modifier| modifier.trim_start_matches(['U', 'S']).parse::<u16>().ok())
        .unwrap_or(32);
    let load = |class| Role::Load(Load { instruction: opcode.into(), class, bytes: u32::from(bits) / 8 });
    match instruction.stem() {
        "BRA" => match operands.split_once("`(") {
            Some((condition, to)) => {
                Role::Jump { to: before(to, ")").into(), always: !guarded && condition.is_empty() }
            }
            None => Role::Other,
        },
        "EXIT" | "RET" if !guarded => Role::End,
        "STS" => Role::LocalStore,
        "CALL" => Role::Call { is_listed: opcode.contains(".REL") },
        "LDG" if instruction.modifiers().any(|modifier| matches!(modifier, "CONSTANT" | "CI")) => {
            load(LoadClass::ReadOnly)
        }
        "LD" | "LDG" | "LDU" => load(LoadClass::Global),
        "LDS" => load(LoadClass::Local),
        "LDL" => load(LoadClass::Private),
        "TEX" | "TEXS" | "TLD" | "TLDS" | "SULD" => load(LoadClass::Image),
        "LDC" | "ULDC" | "LDCU" if has_computed_address(operands) => load(LoadClass::Constant),
        _ => Role::Other,
    }
}

/// Parameters are in constant memory too, at fixed addresses such as `c[0x0][0x210]`. A table is
/// read through a register: `c[0x3][R5+0x4]`.
fn has_computed_address(operands: &str) -> bool {
    let address = operands.rsplit('[').next().unwrap_or_default().trim_start_matches('U');
    address.strip_prefix('R').is_some_and(|register| register.starts_with(|c: char| c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loads(listing: &str) -> Vec<String> {
        parse(listing, "read_table")
            .unwrap()
            .table_loads()
            .into_iter()
            .map(|loads| loads.instruction)
            .collect()
    }

    #[test]
    fn only_a_program_scope_table_is_read_from_constant_memory() {
        assert_eq!(
            loads(include_str!("../../../../../../tests/fixtures/explain/constant.sass")),
            ["LDG.E.CONSTANT"]
        );
        assert_eq!(
            loads(include_str!("../../../../../../tests/fixtures/explain/constant-program.sass")),
            ["LDC"]
        );
        assert_eq!(loads(include_str!("../../../../../../tests/fixtures/explain/local.sass")), ["LDS"]);
    }

    #[test]
    fn parameters_in_the_loop_are_not_the_table() {
        let listing = ".text.read_table:\n.L_x_0:\n/*00*/ LDC.64 R2, c[0x0][0x210] ;\n/*10*/ LDC R0, c[0x0][RZ] ;\n\
            /*20*/ BRA.U !UP0, `(.L_x_1) ;\n/*30*/ ULDC UR4, c[0x3][UR5+0x4] ;\n/*40*/ BRA `(.L_x_0) ;\n\
            .L_x_1:\n/*50*/ LDS R5, [UR4] ;\n/*60*/ EXIT ;";
        assert_eq!(loads(listing), ["ULDC"]);
    }
}
