//! The macros and the declarations at the top level of a source, under every branch of its `#if`s.

use scan::lexer::{Line, lines};
use scan::unit::guard;
use std::collections::{BTreeMap, BTreeSet};

pub struct Outline {
    pub lines: Vec<Line>,
    pub declarations: Vec<Declaration>,
    /// Each macro's name has the tokens of its definitions and of the conditions that they stand under.
    pub macros: BTreeMap<String, Vec<String>>,
    /// The macros that are defined only if they are not yet, which the compiler may have of its own.
    pub fallbacks: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A type or an enumeration, or a macro's call that may declare anything.
    Type,
    Private,
    Exported,
    /// A prototype or an `extern`.
    Imported,
}

pub struct Declaration {
    pub role: Role,
    /// A tag is `struct NAME`. The name of a macro's call is its text.
    pub names: Vec<String>,
    pub tokens: Vec<Token>,
    /// The tokens of the `#if`s around it and in it, but for guards.
    pub conditions: Vec<String>,
}

pub struct Token {
    pub text: String,
    pub line: usize,
    /// Where it starts in the line's code.
    pub column: usize,
}

fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

fn words(line: &Line) -> Vec<String> {
    line.tokens().map(|(_, text)| text.into()).collect()
}

impl Outline {
    pub fn of(text: &[u8]) -> Self {
        let lines = lines(text);
        let mut this = Self {
            lines: Vec::new(),
            declarations: Vec::new(),
            macros: BTreeMap::new(),
            fallbacks: BTreeSet::new(),
        };
        let mut open = Vec::<Vec<String>>::new();
        let mut current = Vec::new();
        let mut conditions = BTreeSet::new();
        let mut depth = 0;
        for (at, line) in lines.iter().enumerate() {
            let next = || lines[at + 1..].iter().find(|next| !next.code.trim().is_empty());
            match line.directive() {
                Some(("if" | "ifndef", _)) if let Some(name) = next().and_then(|next| guard(line, next)) => {
                    this.fallbacks.insert(name.into());
                    open.push(Vec::new());
                }
                Some(("if" | "ifdef" | "ifndef", _)) => open.push(words(line)),
                Some(("elif" | "else", _)) if let Some(last) = open.last_mut() => last.extend(words(line)),
                Some(("endif", _)) => drop(open.pop()),
                Some(("define", _)) if let [_, _, name, body @ ..] = &words(line)[..] => {
                    this.macros.entry(name.clone()).or_default().extend([&open.concat(), body].concat());
                }
                Some(_) => {}
                None => {
                    for (column, text) in line.tokens() {
                        depth += nesting(text);
                        current.push(Token { text: text.into(), line: at, column });
                        conditions.insert(open.concat());
                        if depth == 0
                            && let Some((role, names)) = this.declared_by(&current)
                        {
                            let tokens = std::mem::take(&mut current);
                            let conditions = std::mem::take(&mut conditions).into_iter().flatten().collect();
                            this.declarations.push(Declaration { role, names, tokens, conditions });
                        }
                    }
                }
            }
        }
        Self { lines, ..this }
    }

    fn declared_by(&self, tokens: &[Token]) -> Option<(Role, Vec<String>)> {
        let all: Vec<&str> = tokens.iter().map(|token| token.text.as_str()).collect();
        let last = *all.last().filter(|last| [";", "}", ")"].contains(last))?;
        let outer = self.outer_tokens(&all);
        let body = self.macros.get(all[0]).and_then(|body| body.last());
        if outer.iter().all(|&(_, text)| text == ";")
            && body.is_some_and(|end| last == ";" || end == ";" || end == "}")
        {
            return Some((Role::Type, vec![all.join(" ")]));
        }
        let has = |wanted: &str| outer.iter().any(|&(_, text)| text == wanted);
        let is_function = has("(") && !has("=") && !has("typedef");
        if last != ";" && !(last == "}" && is_function) {
            return None;
        }
        let mut names = Vec::new();
        let mut is_any_object = false;
        let mut is_in_value = false;
        for (place, &(at, text)) in outer.iter().enumerate() {
            let before = |steps: usize| place.checked_sub(steps).map_or("", |earlier| outer[earlier].1);
            let after = outer.get(place + 1).map_or("", |next| next.1);
            is_in_value = (is_in_value || text == "=") && text != ",";
            if ["struct", "union", "enum"].contains(&before(1)) && is_word(text) {
                names.extend((after == "{").then(|| format!("struct {text}")));
            } else if text == "{" && [before(1), before(2)].contains(&"enum") {
                names.extend(enumerators(&all[at..]));
            } else if is_word(text) && !is_in_value && ["(", "[", "=", ",", ";"].contains(&after) {
                names.push(text.into());
                is_any_object = true;
            }
        }
        let says = |word: &str| {
            let mut start = all.iter().take_while(|&&text| text != "{" && text != "=");
            start.any(|&text| {
                text == word || self.macros.get(text).is_some_and(|body| body.iter().any(|own| own == word))
            })
        };
        let role = match () {
            _ if has("typedef") || !is_any_object => Role::Type,
            _ if says("static") => Role::Private,
            _ if (is_function && last == ";") || (has("extern") && !is_function && !has("=")) => {
                Role::Imported
            }
            _ => Role::Exported,
        };
        Some((role, names))
    }

    /// The tokens in no brackets, and the opening ones, with their positions. Attributes and macros are left out.
    fn outer_tokens<'a>(&self, all: &[&'a str]) -> Vec<(usize, &'a str)> {
        let mut outer = Vec::new();
        let mut depth = 0;
        let is_left_out = |text: &str| text.starts_with("__attribute") || self.macros.contains_key(text);
        for (at, &text) in all.iter().enumerate() {
            let is_its_arguments = text == "(" && at > 0 && is_left_out(all[at - 1]);
            if depth == 0 && !is_left_out(text) && !is_its_arguments {
                outer.push((at, text));
            }
            depth += nesting(text);
        }
        outer
    }
}

fn nesting(token: &str) -> i32 {
    match token {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// The names in the braces that the tokens start with.
fn enumerators(tokens: &[&str]) -> Vec<String> {
    let mut names = Vec::new();
    let mut depth = 0;
    for pair in tokens.windows(2).take_while(|pair| pair[0] != "}") {
        depth += nesting(pair[0]);
        if depth == 1 && ["{", ","].contains(&pair[0]) && is_word(pair[1]) {
            names.push(pair[1].into());
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_have_their_names_and_roles() {
        let source = r#"
            #define LOCAL static inline
            #define MAKE(T) T twice_##T(T x) { return 2 * x; }
            typedef struct __attribute__((packed)) point { int x, y; } point_t, pair[2];
            enum mode { ADD = max(1, LOW), SUB };
            struct opaque;
            static constant int table[] = { 1, 2 }, size = OTHER;
            extern constant int elsewhere;
            MAKE(float)
            LOCAL float helper(float x) { printf("};"); return x; }
            struct point moved(struct point p);
            kernel __attribute__((reqd_work_group_size(1, 1, 1))) void run(global int *a) { if (a) { } }"#;
        let show = |each: &Declaration| format!("{:?}: {}", each.role, each.names.join(", "));
        let expected = [
            "Type: struct point, point_t, pair",
            "Type: struct mode, ADD, SUB",
            "Type: ",
            "Private: table, size",
            "Imported: elsewhere",
            "Type: MAKE ( float )",
            "Private: helper",
            "Imported: moved",
            "Exported: run",
        ];
        assert_eq!(
            Outline::of(source.as_bytes()).declarations.iter().map(show).collect::<Vec<_>>(),
            expected
        );
    }
}
