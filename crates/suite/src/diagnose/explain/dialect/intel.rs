//! Intel's GPU code, as `ocloc disasm` prints it.
//!
//! Every access to memory is a `send` of a message, which the disassembler decodes in a comment.

use super::{before, label};
use crate::diagnose::explain::code::{Code, Line, Load, Position, Role};
use base::text::one_line;
use model::results::explanation::LoadClass;
use regex_lite::Regex;
use std::sync::LazyLock;

pub const CACHE_POLICIES: &str = "Intel's load.ugm instructions may name a cache policy for L1 and then for L3: \
    ca is cached, uc is uncached and st is streamed. For any other load the driver sets it, and the code does not \
    show it.";

/// The surfaces that stand for something other than a buffer, in the low byte of an older message's descriptor.
const LOCAL_SURFACE: &str = "FE";
const ARGUMENT_SURFACE: &str = "FD";
const STATELESS_SURFACE: &str = "FF";

/// `place_of` gives the source of the instruction at an offset in bytes.
pub fn parse(listing: &str, place_of: impl Fn(u64) -> Option<Position>) -> Code {
    let mut offset = 0u64;
    let mut code = Vec::new();
    for line in listing.lines() {
        let (text, comment) = line.split_once("//").unwrap_or((line, ""));
        let text = one_line(text);
        if let Some(name) = text.strip_suffix(':') {
            // A label is named after its offset.
            offset = name.strip_prefix('L').and_then(|number| number.parse().ok()).unwrap_or(offset);
            code.push(label(name));
        } else if !text.is_empty() {
            let length = if text.contains("Compacted") { 8 } else { 16 };
            code.push(Line { role: role(&text, comment), place: place_of(offset), text });
            offset = offset.saturating_add(length);
        }
    }
    Code(code)
}

/// Such as `(W&f0.0) send.dc0 (8|M0) r1 r2 0x0 0x02184200`, in its parts.
struct Instruction<'a> {
    /// `W` runs it once for the sub-group, whichever lanes are active. `f0.0` is a condition.
    predicate: &'a str,
    opcode: &'a str,
    lanes: u32,
    first_lane: u32,
    operands: &'a str,
}

impl<'a> Instruction<'a> {
    fn split(text: &'a str) -> Self {
        let bracketed = |text: &'a str| {
            let parts = text.strip_prefix('(').and_then(|text| text.split_once(')'));
            parts.map_or(("", text), |(inside, rest)| (inside, rest.trim_start()))
        };
        let (predicate, rest) = bracketed(text);
        let (opcode, rest) = rest.split_once(' ').unwrap_or((rest, ""));
        let (lanes, operands) = bracketed(rest);
        let (lanes, first_lane) = lanes.split_once("|M").unwrap_or_default();
        Self {
            predicate,
            opcode,
            lanes: lanes.parse::<u8>().map_or(1, u32::from),
            first_lane: first_lane.parse().unwrap_or(0),
            operands: before(operands, "{").trim_end(),
        }
    }

    fn last_operand(&self) -> &'a str {
        self.operands.rsplit(' ').next().unwrap_or_default()
    }
}

fn role(text: &str, comment: &str) -> Role {
    let instruction = Instruction::split(text);
    let always = !instruction.predicate.contains('f');
    let to = instruction.last_operand().to_owned();
    match before(instruction.opcode, ".") {
        _ if text.contains("EOT") => Role::End,
        "jmpi" | "goto" => Role::Jump { to, always },
        // A `break` leaves through the `while` that ends its loop.
        "while" => Role::Jump { to, always: false },
        "ret" if always => Role::End,
        "call" | "calla" => Role::Call { is_listed: to.starts_with('L') },
        "send" | "sends" | "sendc" | "sendsc" => message(&instruction, comment),
        _ => Role::Other,
    }
}

fn message(instruction: &Instruction, comment: &str) -> Role {
    let name = one_line(before(comment.rsplit(';').next().unwrap_or_default(), " using sampler"));
    let has = |word| name.contains(word);
    // With 64-bit pointers, only the compiler's own data is reached through a 32-bit address and no surface.
    let on = |surface| !has("a64") && !has(".") && instruction.last_operand().ends_with(surface);
    let is_local = has(".slm.") || (on(LOCAL_SURFACE) && !has("scratch"));
    let is_sampler = instruction.opcode.ends_with(".smpl") || comment.contains("sampler;");
    let is_block = has("block") || name.split('.').any(|part| part.starts_with('d') && part.ends_with('t'));
    let is_shared = is_block || instruction.predicate.starts_with('W');

    if is_local && (has(" write") || name.starts_with("store")) {
        return Role::LocalStore;
    }
    let is_load = is_sampler || has(" read") || name.starts_with("load");
    let is_argument = is_block && !has("scratch") && (on(ARGUMENT_SURFACE) || has(".bti[255]"));
    // A message holds only so many lanes, so one load may be split. Its first part stands for all of it.
    let is_later_part = !is_shared && instruction.first_lane > 0;
    if !is_load || is_argument || is_later_part {
        return Role::Other;
    }
    let class = if is_sampler {
        LoadClass::Sampler
    } else if has(".tgm") || has("media") || name.starts_with("typed") {
        LoadClass::Image
    } else if is_local {
        LoadClass::Local
    } else if has("scratch") || has(".ss[") || on(STATELESS_SURFACE) || on(ARGUMENT_SURFACE) {
        LoadClass::Private
    } else if is_shared {
        LoadClass::SubGroup
    } else {
        LoadClass::Gather
    };
    // A gather that runs once for the sub-group uses its lanes to fetch several values.
    let values = if is_shared && !is_block && class.has_size() { instruction.lanes } else { 1 };
    let bytes = if class.has_size() { bytes(&name, instruction.last_operand()) * values } else { 4 };
    Role::Load(Load { instruction: name, class, bytes })
}

/// What a message fetches from one address.
fn bytes(name: &str, descriptor: &str) -> u32 {
    static BITS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\.d(\d{1,2})|\b(\d{1,2})b\b").unwrap());
    static TIMES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\d ]x(\d{1,2})").unwrap());
    let number =
        |pattern: &Regex| pattern.captures(name)?.iter().skip(1).flatten().next()?.as_str().parse().ok();
    let named =
        [("hword", 32), ("oword", 16), ("qword", 8)].into_iter().find(|(unit, _)| name.contains(unit));
    let unit = named.map(|(_, bytes)| bytes).or(number(&BITS).map(|bits: u32| bits / 8)).unwrap_or(4);
    let is_channels = |word: &&str| word.len() <= 4 && word.chars().all(|c| "xyzw".contains(c));
    let channels = name.split([' ', '.']).find(is_channels).map(|channels| channels.len() as u32);
    // The disassembler leaves out how many elements a gather with 64-bit addresses reads.
    let descriptor = u32::from_str_radix(descriptor.trim_start_matches("0x"), 16).ok();
    let is_wide_gather = name.starts_with("a64") && name.contains("word gathering");
    let elements = descriptor.filter(|_| is_wide_gather).map(|bits| 1 << (bits >> 10 & 3));
    unit * elements.or(number(&TIMES)).or(channels).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use LoadClass::*;

    #[test]
    fn a_message_is_named_by_where_it_goes_and_who_shares_it() {
        for (head, descriptor, name, expected) in [
            ("send.dc1 (16|M0)", "01", "untyped surface read with xyzw", Some((Gather, 16))),
            ("send.dc1 (16|M16)", "01", "untyped surface read with xyzw", None),
            ("send (16|M0)", "FF", "hdc.dc1; untyped surface read with x", Some((Private, 4))),
            ("send.dc1 (8|M0)", "16FF", "a64 qword gathering read", Some((Gather, 16))),
            ("send.dc0 (8|M0)", "02", "byte gathering read 8b", Some((Gather, 1))),
            ("(W) send.dc0 (1|M0)", "01", "byte gathering read 32b", Some((SubGroup, 4))),
            ("(W&f1.0) send.dc0 (8|M0)", "FE", "byte gathering read 32b", Some((Local, 32))),
            ("(W) send.dc0 (8|M0)", "00", "oword aligned block read x2", Some((SubGroup, 32))),
            ("(W) send.dc0 (8|M0)", "FD", "oword aligned block read x8", None),
            ("(W) send.dc0 (16|M0)", "FE", "hword scratch block read x2", Some((Private, 64))),
            (
                "(W) sends (8|M0)",
                "00",
                "sampler; simd8 sample load using sampler index 0",
                Some((Sampler, 4)),
            ),
            ("send.ugm (32|M0)", "80", "load.ugm.d8u32.a64.ca.ca", Some((Gather, 1))),
            ("(W) send.ugm (1|M0)", "80", "load.ugm.d32x8t.a64", Some((SubGroup, 32))),
            ("send.ugm (1|M0)", "00", "load.ugm.d32x32t.a32.ca.ca.bti[255]", None),
            ("send.ugm (32|M0)", "00", "load.ugm.d32.a32.ca.ca.ss[a0.2]", Some((Private, 4))),
            ("(W) send.gtwy (1|M0)", "10", "end of thread", None),
            ("send.dc1 (8|M0)", "FF", "untyped a64 atomic int32 integer increment", None),
        ] {
            let code =
                parse(&format!("{head} r1 r2 0x0 0x0210{descriptor} {{$1}} // wr:1+0, rd:1; {name}"), |_| {
                    None
                });
            let found = code.loads().first().map(|found| (found.load.class, found.load.bytes));
            assert_eq!(found, expected, "{head} {name}");
        }
    }

    #[test]
    fn a_compacted_instruction_is_half_as_long() {
        let listing = "L0:\nmov (8|M0) r1 r2 {Compacted}\nmov (8|M0) r1 r2\nnop\nL64:\nnop";
        let code = parse(listing, |offset| Position::new("k.cl".into(), offset as u32 + 1, 0));
        let offsets: Vec<_> = code.0.iter().filter_map(|line| Some(line.place.as_ref()?.line - 1)).collect();
        assert_eq!(offsets, [0, 8, 24, 64]);
    }
}
