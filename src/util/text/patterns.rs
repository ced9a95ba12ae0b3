//! The patterns of GitHub's branch and path filters.

use regex::{Regex, escape};

/// A list of patterns, of which the last that matches decides.
pub struct Patterns(Vec<Pattern>);

struct Pattern {
    regex: Regex,
    is_negated: bool,
}

fn regex_of(pattern: &str) -> String {
    let mut regex = String::from("^");
    let mut rest = pattern;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match first {
            '*' if rest.starts_with("**/") => (length, regex) = (3, regex + "(?:.*/)?"),
            '*' if rest.starts_with("**") => (length, regex) = (2, regex + ".*"),
            '*' => regex += "[^/]*",
            '?' | '+' => regex.push(first),
            '[' => {
                length = rest.find(']').map_or(rest.len(), |end| end + 1);
                regex += &rest[..length];
            }
            '\\' => {
                length += rest[1..].chars().next().map_or(0, char::len_utf8);
                regex += &escape(&rest[1..length]);
            }
            _ => regex += &escape(&rest[..length]),
        }
        rest = &rest[length..];
    }
    regex + "$"
}

impl Patterns {
    pub fn new(patterns: &[String]) -> Result<Self, String> {
        let mut compiled = Vec::new();
        for pattern in patterns {
            let regex = Regex::new(&regex_of(pattern.strip_prefix('!').unwrap_or(pattern))).map_err(|_| {
                format!("found `{pattern}`; expected one of GitHub's filter patterns, such as release/**")
            })?;
            compiled.push(Pattern { regex, is_negated: pattern.starts_with('!') });
        }
        Ok(Self(compiled))
    }

    /// The last pattern that fits decides.
    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().rfind(|pattern| pattern.regex.is_match(name)).is_some_and(|pattern| !pattern.is_negated)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_follow_githubs_rules() {
        for (patterns, yes, no) in [
            ("release/v[0-9]+", "release/v12", "release/v"),
            ("feature/*", "feature/a", "feature/a/b"),
            ("*.jsx?", "a.js", "a.jsxx"),
            ("**/docs/**", "docs/a/b", "mydocs/a"),
            ("r/** !r/**-beta", "r/1", "r/1/2-beta"),
            (r"c\+\+.é", "c++.é", "c++xé"),
        ] {
            let patterns = Patterns::new(&patterns.split(' ').map(String::from).collect::<Vec<_>>()).unwrap();
            assert!(patterns.matches(yes) && !patterns.matches(no), "{yes}");
        }
        assert!(Patterns::new(&["v[0-9".into()]).is_err());
    }
}
