//! Makes one source of linked units, in which each keeps its own macros, types and static names.
//!
//! The kernel's unit comes first and stays as it is, so that a patch fits the user's file. The others follow with their
//! headers put in. A type that an earlier unit has too is left out, so that functions can pass it between them. Any
//! other name that is taken gets a macro that renames it.

mod outline;

use outline::{Declaration, Outline, Role};
use scan::includes::plain_path;
use scan::options::{BuildOption, option_macros};
use scan::unit::Unit;
use std::collections::{BTreeMap, BTreeSet};

struct Part<'a> {
    unit: &'a Unit,
    /// The macros of its options, and its text with the headers put in.
    flat: Vec<u8>,
    outline: Outline,
    /// Each type's name has the tokens of its declarations and of their conditions.
    types: BTreeMap<String, BTreeSet<Vec<String>>>,
}

/// What becomes of a part's names.
#[derive(Default)]
struct Plan {
    renamed: BTreeMap<String, String>,
    /// The types that an earlier part declares for it.
    left_out: BTreeSet<String>,
}

/// Gives one source that has this kernel, and needs nothing outside its own headers.
pub fn source_of(units: &[Unit], kernel: &str) -> Unit {
    with_relative_names(if let [only] = units { only.clone() } else { join(units, kernel) })
}

/// Makes the absolute names of headers relative to a new `-I /`, so that a replay reads the recorded copies.
fn with_relative_names(mut unit: Unit) -> Unit {
    let paths: Vec<_> = unit.includes.headers.iter().map(|(path, _)| path.clone()).collect();
    let mut is_any = false;
    let mut relative = |text: &[u8]| {
        let pieces = text.split_inclusive(|byte| b"\"<>".contains(byte)).map(|piece| {
            let name = String::from_utf8_lossy(&piece[..piece.len() - 1]);
            let path = name.starts_with('/').then(|| plain_path(name.trim_end_matches('\\').as_ref()));
            let Some(path) = path.filter(|path| paths.contains(path)) else { return piece.to_vec() };
            is_any = true;
            let end = &piece[name.trim_end_matches('\\').len()..];
            [&path.as_os_str().as_encoded_bytes()[1..], end].concat()
        });
        pieces.flatten().collect::<Vec<u8>>()
    };
    unit.text = relative(&unit.text);
    unit.options = String::from_utf8_lossy(&relative(unit.options.as_bytes())).into();
    unit.includes.headers.iter_mut().for_each(|(_, text)| *text = relative(text));
    unit.includes.folders.extend(is_any.then(|| "/".into()));
    unit
}

fn join(units: &[Unit], kernel: &str) -> Unit {
    let mut parts: Vec<Part> = units.iter().map(Part::new).collect();
    parts.sort_by_key(|part| (!part.declares(kernel, &[Role::Exported]), !part.words().contains(kernel)));
    let mut joined = Unit { text: Vec::new(), ..parts[0].unit.clone() };
    let mut plans = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        let plan = plan(&parts, at, &plans);
        let mut start = String::new();
        if at > 0 {
            start += &format!("\n// Unit {} of {}, which the program compiled apart.\n", at + 1, parts.len());
            start.extend(part.in_the_way(&parts[..at], &plans).iter().map(|name| format!("#undef {name}\n")));
            part.add_needs_to(&mut joined);
        }
        start.extend(plan.renamed.iter().map(|(name, new)| format!("#define {name} {new}\n")));
        joined.text.extend(start.bytes());
        joined.text.extend(if at == 0 { part.unit.text.clone() } else { part.text_without(&plan.left_out) });
        plans.push(plan);
    }
    joined
}

fn plan(parts: &[Part], at: usize, plans: &[Plan]) -> Plan {
    let part = &parts[at];
    let mut plan = Plan::default();
    for Declaration { role, names, .. } in
        part.outline.declarations.iter().filter(|own| own.role != Role::Imported)
    {
        for name in names {
            let word = name.trim_start_matches("struct ");
            let same = (0..at).find(|&earlier| {
                parts[earlier].types.contains_key(name)
                    && part.agrees(&parts[earlier], name, &mut BTreeSet::new())
            });
            let is_taken = parts[..at].iter().any(|earlier| match role {
                // An earlier private name has given way already. Two that look exported are `inline`.
                Role::Exported => earlier.declares(name, &[Role::Exported]),
                _ => earlier.declares(name, &[Role::Type, Role::Private]),
            });
            let is_linked = |other: &Part| other.declares(name, &[Role::Exported]);
            let gives_way = *role != Role::Exported && !is_linked(part) && parts.iter().any(is_linked);
            if let Some(earlier) = same.filter(|_| *role == Role::Type) {
                plan.left_out.insert(name.clone());
                plan.renamed.extend(plans[earlier].renamed.get(word).map(|new| (word.into(), new.clone())));
            } else if (is_taken || gives_way) && !word.contains(' ') {
                plan.renamed.insert(word.into(), format!("{word}_of_unit_{}", at + 1));
            }
        }
    }
    plan
}

impl<'a> Part<'a> {
    fn new(unit: &'a Unit) -> Self {
        let flat = [option_macros(&unit.options).into(), unit.flat_text()].concat();
        let outline = Outline::of(&flat);
        let mut types = BTreeMap::<_, BTreeSet<_>>::new();
        for declaration in outline.declarations.iter().filter(|each| each.role == Role::Type) {
            let mut meaning = declaration.conditions.clone();
            meaning.extend(declaration.tokens.iter().map(|token| token.text.clone()));
            for name in &declaration.names {
                types.entry(name.clone()).or_default().insert(meaning.clone());
            }
        }
        Self { unit, flat, outline, types }
    }

    fn declares(&self, name: &str, roles: &[Role]) -> bool {
        let mut declarations = self.outline.declarations.iter();
        declarations.any(|each| roles.contains(&each.role) && each.names.iter().any(|own| own == name))
    }

    fn words(&self) -> BTreeSet<&str> {
        self.outline.lines.iter().flat_map(|line| line.tokens()).map(|(_, word)| word).collect()
    }

    /// Whether a name means the same in both parts, with all the macros and types that it is made of.
    fn agrees(&self, other: &Self, name: &str, seen: &mut BTreeSet<String>) -> bool {
        if !seen.insert(name.into()) {
            return true;
        }
        let body = self.outline.macros.get(name);
        // A type that only one part spells out is opaque in the other.
        let types = self.types.get(name).zip(other.types.get(name));
        let mut made_of = body.into_iter().chain(types.into_iter().flat_map(|(own, _)| own)).flatten();
        body == other.outline.macros.get(name)
            && types.is_none_or(|(own, others)| own == others)
            && made_of.all(|word| {
                self.agrees(other, word, seen) && self.agrees(other, &format!("struct {word}"), seen)
            })
    }

    /// The macros of earlier parts that would change this one.
    fn in_the_way<'b>(&self, earlier: &'b [Part], plans: &'b [Plan]) -> BTreeSet<&'b String> {
        let words = self.words();
        let mut names: BTreeSet<_> = plans.iter().flat_map(|plan| plan.renamed.keys()).collect();
        for Outline { macros, fallbacks, .. } in earlier.iter().map(|part| &part.outline) {
            let may_be_built_in =
                |name: &String| fallbacks.contains(name) && !self.outline.macros.contains_key(name);
            names
                .extend(macros.keys().filter(|name| words.contains(name.as_str()) && !may_be_built_in(name)));
        }
        names
    }

    /// Adds a later version of the language, and the headers that only a macro names.
    fn add_needs_to(&self, joined: &mut Unit) {
        let standard = |options| {
            BuildOption::all(options)
                .into_iter()
                .map(|each| each.0)
                .rfind(|word| word.starts_with("-cl-std="))
        };
        match (standard(&joined.options), standard(&self.unit.options)) {
            (None, Some(own)) => joined.options += &format!(" {own}"),
            (Some(earlier), Some(own)) if own > earlier => {
                joined.options = joined.options.replace(&earlier, &own)
            }
            _ => {}
        }
        if self.outline.lines.iter().any(|line| matches!(line.directive(), Some(("include", _)))) {
            let mut headers = self.unit.includes.headers.clone();
            headers.retain(|(path, _)| joined.includes.headers.iter().all(|(known, _)| known != path));
            joined.includes.headers.extend(headers);
            joined.includes.folders.extend(self.unit.includes.folders.clone());
        }
    }

    fn text_without(&self, types: &BTreeSet<String>) -> Vec<u8> {
        let is_left_out = |each: &&Declaration| {
            each.role == Role::Type && each.names.iter().any(|name| types.contains(name))
        };
        let mut changed = BTreeMap::new();
        for token in self.outline.declarations.iter().filter(is_left_out).flat_map(|each| &each.tokens) {
            let code =
                changed.entry(token.line).or_insert_with(|| self.outline.lines[token.line].code.clone());
            code.replace_range(token.column..token.column + token.text.len(), &" ".repeat(token.text.len()));
        }
        let line_at = |at: usize| match changed.get(&at) {
            Some(code) => code.trim().as_bytes(),
            None => &self.flat[self.outline.lines[at].span.clone()],
        };
        (0..self.outline.lines.len()).map(line_at).collect::<Vec<_>>().join(&b'\n')
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fixtures::unit;

    /// The lines that hold code, with `|` between them.
    fn joined(units: &[Unit]) -> String {
        let text = String::from_utf8(join(units, "k").text).unwrap();
        text.lines().filter(|line| !line.is_empty() && !line.starts_with("//")).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn a_shared_header_gives_its_types_once_and_its_static_functions_to_each() {
        let headers = [("a.h", "typedef struct { int x; } P;\nstatic int get(P p) { return p.x; }")];
        let units = ["#include <a.h>\nint f(P p) {}", "#include <a.h>\nkernel void k() {}"];
        assert_eq!(
            joined(&units.map(|text| unit(text, "", &headers))),
            "#include <a.h>|kernel void k() {}|#define get get_of_unit_2|static int get(P p) { return p.x; }|int f(P p) {}"
        );
    }

    #[test]
    fn a_type_is_shared_only_where_its_macros_agree() {
        let text = "typedef T real;";
        let units = [unit(text, "-DT=float", &[]), unit(text, "-DT=int", &[]), unit(text, "-DT=int", &[])];
        assert_eq!(
            joined(&units),
            "typedef T real;|#undef T|#define real real_of_unit_2|#define T int|typedef T real;|\
             #undef T|#undef real|#define real real_of_unit_2|#define T int"
        );
    }

    #[test]
    fn a_static_name_gives_way_to_one_that_is_linked() {
        let units = [unit("static int f() {} kernel void k() {}", "", &[]), unit("int f() {}", "", &[])];
        assert_eq!(
            joined(&units),
            "#define f f_of_unit_1|static int f() {} kernel void k() {}|#undef f|int f() {}"
        );
    }

    #[test]
    fn the_options_are_the_kernels_with_the_latest_language() {
        let units = [
            unit("int f() {}", "-DA -cl-std=CL3.0", &[]),
            unit("kernel void k() {}", "-DB -cl-std=CL1.2", &[]),
        ];
        assert_eq!(join(&units, "k").options, "-DB -cl-std=CL3.0");
    }

    #[test]
    fn absolute_names_become_relative_wherever_they_stand() {
        let headers = [("a.h", "#include </inc/x/../b.h>"), ("b.h", ""), ("c.h", "")];
        let text = "#include \"/inc/a.h\"\n#include NAME\nprintf(\"/inc/none.h\");";
        let own = with_relative_names(unit(text, r#"-DNAME="/inc/c.h""#, &headers));
        assert_eq!(own.text, text.replace("/inc/a.h", "inc/a.h").as_bytes());
        assert_eq!(own.options, r#"-DNAME="inc/c.h""#);
        assert_eq!(own.includes.headers[0].1, b"#include <inc/b.h>");
        assert_eq!(own.includes.folders.last().unwrap(), "/");
    }
}
