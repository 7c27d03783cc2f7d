//! Looks up a name that a user typed.

/// The form in which names are compared: trimmed, in lower case, and with `-` for `_`.
pub fn normal(name: &str) -> String {
    name.trim().to_lowercase().replace('_', "-")
}

/// The choice that `typed` names, or a message that suggests the nearest and lists them all.
pub fn find<'a, T>(
    what: &str,
    typed: &str,
    choices: impl IntoIterator<Item = (&'a str, T)>,
) -> Result<T, String> {
    let wanted = normal(typed);
    let mut names = Vec::new();
    for (name, choice) in choices {
        if normal(name) == wanted {
            return Ok(choice);
        }
        names.push(name);
    }
    Err(refusal(what, typed, &names))
}

/// Says that `typed` is none of the `names`, and suggests the nearest.
pub fn refusal(what: &str, typed: &str, names: &[&str]) -> String {
    let hint = nearest(typed, names).map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default();
    format!("there is no {what} {typed:?}.{hint} Choose from: {}", names.join(", "))
}

/// The name that `typed` is a near miss for, if any.
pub fn nearest<'a>(typed: &str, names: &[&'a str]) -> Option<&'a str> {
    let wanted: String = normal(typed).chars().take(100).collect();
    let scored = names.iter().rev().map(|name| (strsim::jaro_winkler(&wanted, &normal(name)), *name));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// The position of the name that the user typed. An exact match wins, since C names may differ only in case.
pub fn position(what: &str, typed: &str, names: &[impl AsRef<str>]) -> Result<usize, String> {
    let exact = names.iter().position(|name| name.as_ref() == typed.trim());
    exact.map_or_else(|| find(what, typed, names.iter().map(AsRef::as_ref).zip(0..)), Ok)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHOICES: [(&str, u8); 2] = [("same-address", 1), ("width", 2)];

    #[test]
    fn case_and_underscores_do_not_count() {
        assert_eq!(find("experiment", " Same_Address", CHOICES), Ok(1));
    }

    #[test]
    fn only_a_near_miss_gets_a_suggestion() {
        let names = CHOICES.map(|(name, _)| name);
        assert_eq!(["widht", "zebra"].map(|typed| nearest(typed, &names)), [Some("width"), None]);
    }
}
