//! A program's build options, one at a time.

use std::path::PathBuf;

/// An option as it was written, with its value if that is a word of its own.
pub struct BuildOption(pub String);

impl BuildOption {
    /// Cuts at the spaces that are not in quotes.
    pub fn all(options: &str) -> Vec<Self> {
        let mut is_quoted = false;
        let is_gap = move |c: char| {
            is_quoted ^= c == '"';
            c.is_whitespace() && !is_quoted
        };
        let mut words = options.split(is_gap).filter(|word| !word.is_empty());
        let mut all = Vec::new();
        while let Some(word) = words.next() {
            let value = if matches!(word, "-I" | "-D") { words.next() } else { None };
            all.push(Self(value.map_or(word.into(), |value| format!("{word} {value}"))));
        }
        all
    }

    fn value_of(&self, flag: &str) -> Option<&str> {
        Some(self.0.trim_start_matches('"').strip_prefix(flag)?.trim_start())
    }

    /// Gives the folder of an `-I`.
    pub fn folder(&self) -> Option<PathBuf> {
        Some(self.value_of("-I")?.replace('"', "").into())
    }

    /// The name and the value of a `-D`. The name has the macro's parameters, if there are any.
    pub fn definition(&self) -> Option<(&str, &str)> {
        let typed = self.value_of("-D")?;
        let (name, value) = typed.split_once('=').unwrap_or((typed, "1"));
        Some((name.trim_matches('"'), value.trim_matches('"')))
    }
}

/// The `-I` folders of build options, and the other options.
pub fn split_options(options: &str) -> (Vec<PathBuf>, String) {
    let all = BuildOption::all(options);
    let others: Vec<&str> = all.iter().filter(|each| each.folder().is_none()).map(|each| &*each.0).collect();
    (all.iter().filter_map(BuildOption::folder).collect(), others.join(" "))
}

/// The `-D` options as source.
pub fn option_macros(options: &str) -> String {
    let options = BuildOption::all(options);
    let definitions = options.iter().filter_map(BuildOption::definition);
    definitions.map(|(name, value)| format!("#define {name} {value}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_are_taken_out_of_the_options() {
        let (folders, others) = split_options(r#" -I "/a b" -D  T="unsigned int" -Iinc -w"#);
        assert_eq!(folders, ["/a b", "inc"].map(PathBuf::from));
        assert_eq!(others, r#"-D T="unsigned int" -w"#);
    }
}
