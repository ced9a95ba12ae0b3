//! Arguments as people type and paste them. No shell reads them, so what only a shell would understand is an error.

use crate::util::text;
use crate::util::text::format::clip;

const TYPOGRAPHIC_DASHES: [char; 5] = ['‐', '‑', '–', '—', '−'];
const TYPOGRAPHIC_QUOTES: [char; 4] = ['“', '”', '‘', '’'];
const OPERATORS: [&str; 6] = ["|", "||", "&&", "&", "<", "<<<"];
/// Stands for a character that is quoted, and so means only itself.
const QUOTED: char = 'x';

/// Shell-style text, read once.
#[derive(Default)]
struct Scanned {
    /// Without its comments, and without the backslashes that continue a line.
    text: String,
    /// The same, with [`QUOTED`] for all that is inside quotes or escaped.
    syntax: String,
    comments: Vec<String>,
}

fn scan(typed: &str) -> Scanned {
    let mut scanned = Scanned::default();
    let mut open_quote = None;
    let mut rest = typed.chars();
    while let Some(character) = rest.next() {
        let starts_a_word = scanned.syntax.is_empty() || scanned.syntax.ends_with(char::is_whitespace);
        if open_quote.is_none() && character == '#' && starts_a_word {
            scanned.comments.push(rest.by_ref().take_while(|next| *next != '\n').collect());
            continue;
        }
        if open_quote.is_none() && character == '\\' && continues_a_line(starts_a_word, rest.as_str()) {
            continue;
        }
        scanned.text.push(character);
        if character == '\\' && open_quote != Some('\'') {
            scanned.text.extend(rest.next());
            scanned.syntax.push(QUOTED);
        } else if open_quote == Some(character) {
            open_quote = None;
            scanned.syntax.push(character);
        } else if open_quote.is_some() {
            scanned.syntax.push(QUOTED);
        } else {
            open_quote = Some(character).filter(|character| ['\'', '"'].contains(character));
            scanned.syntax.push(character);
        }
    }
    scanned
}

/// Under YAML's `>`, the line break after such a backslash has already become a space.
fn continues_a_line(starts_a_word: bool, following: &str) -> bool {
    let next_word = following.trim_start();
    next_word.is_empty()
        || (following.starts_with(char::is_whitespace) && (starts_a_word || next_word.starts_with('-')))
}

/// The comments in shell-style text, each without its `#`.
pub fn comments(typed: &str) -> Vec<String> {
    scan(typed).comments
}

/// What is wrong with one word of [`Scanned::syntax`].
fn mistake_in(word: &str) -> Option<String> {
    if let Some(pasted) = word.chars().find(|character| TYPOGRAPHIC_QUOTES.contains(character)) {
        return Some(format!("`{pasted}` is no quote; type `\"` or `'`"));
    }
    if word.contains('\u{a0}') {
        return Some("it has a no-break space; type a plain one".into());
    }
    let redirects = word.trim_start_matches(['1', '2', '&']).starts_with('>');
    if OPERATORS.contains(&word) || redirects || word.ends_with(';') || word.contains("$(") || word.contains('`') {
        return Some(format!("`{word}` needs a shell; use `sh -c` in a command, or put quotes around plain text"));
    }
    mistaken_dash(word)
}

fn mistaken_dash(word: &str) -> Option<String> {
    let dash = word.trim_start_matches('-').chars().next().filter(|first| TYPOGRAPHIC_DASHES.contains(first))?;
    Some(format!("`{dash}` is no hyphen; a flag starts with `--`"))
}

/// JSON with no quotes around it would lose its own.
fn has_bare_json(syntax: &str) -> bool {
    syntax.split(['{', '[']).skip(1).any(|after| after.trim_start().starts_with(['"', '\'']))
}

/// Splits shell-style text into arguments.
pub fn split(typed: &str) -> Result<Vec<String>, String> {
    let scanned = scan(typed);
    let mut mistake = scanned.syntax.split_ascii_whitespace().find_map(mistake_in);
    if has_bare_json(&scanned.syntax) {
        mistake = Some(r#"JSON would lose its quotes; put single ones around it, as in '{"a": 1}'"#.into());
    }
    match mistake {
        Some(mistake) => Err(format!("in `{}`, {mistake}", clip(typed.trim(), 200))),
        None => text::split_words(&scanned.text),
    }
}

/// Checks one item of a list of arguments, which is passed on whole.
pub fn check_item(item: &str) -> Result<(), String> {
    let (first_word, rest) = item.split_once(char::is_whitespace).unwrap_or((item, ""));
    let is_flag = first_word.starts_with('-') && first_word.trim_start_matches('-').starts_with(char::is_alphabetic);
    let is_in_pasted_quotes = item.starts_with(TYPOGRAPHIC_QUOTES) && item.ends_with(TYPOGRAPHIC_QUOTES);
    let mistake = if is_flag && !first_word.contains('=') && !rest.trim().is_empty() {
        Some("a list's item is one argument; give the flag and its value an item each".to_string())
    } else if is_in_pasted_quotes {
        mistake_in(first_word)
    } else {
        mistaken_dash(first_word)
    };
    match mistake {
        Some(mistake) => Err(format!("in `{}`, {mistake}", clip(item, 200))),
        None => Ok(()),
    }
}

/// Whether a name after a `$` is in capitals, as a variable's is.
pub fn is_a_variables_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase()) && !name.contains(char::is_lowercase)
}

/// Whether a word is a script for a shell or the like, which fills its variables itself.
pub fn is_script(earlier: &[String], word: &str) -> bool {
    let is_script_flag = |flag: &String| flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('c');
    let is_for_a_shell = earlier.iter().any(|program| program.ends_with("sh"));
    earlier.last().is_some_and(is_script_flag) && (is_for_a_shell || word.contains(char::is_whitespace))
}

/// Refuses a variable that stands as an argument of a command, where nothing fills it.
pub fn check_command(words: &[String]) -> Result<(), String> {
    for (place, word) in words.iter().enumerate() {
        check_item(word)?;
        if is_script(&words[..place], word) || (word.contains(char::is_whitespace) && !word.contains("Bearer $")) {
            continue;
        }
        let name_of = |after: &'_ str| -> String {
            after.trim_start_matches('{').chars().take_while(|next| next.is_alphanumeric() || *next == '_').collect()
        };
        if word.starts_with("~/") || word.split('$').skip(1).any(|after| is_a_variables_name(&name_of(after))) {
            return Err(format!(
                "no shell fills `{word}` in a command; put it in `args` or `client_args`, or use `sh -c`"
            ));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_split_as_they_were_meant() {
        for (typed, words) in [
            ("--one 1 \\ --two 2\\ --three \\", vec!["--one", "1", "--two", "2", "--three"]),
            ("--one 1 \\\n  --two \\  \n --three", vec!["--one", "1", "--two", "--three"]),
            ("--one # it's off\n# --off 2\n--colour '#fff' a#b", vec!["--one", "--colour", "#fff", "a#b"]),
            (r#"--json '{"a": ["b"]}' a\ b "c\"; d" \;"#, vec!["--json", r#"{"a": ["b"]}"#, "a b", "c\"; d", ";"]),
            (
                "--stop <|end|> --sizes [1,2] --seqs {concurrency}",
                vec!["--stop", "<|end|>", "--sizes", "[1,2]", "--seqs", "{concurrency}"],
            ),
        ] {
            assert_eq!(split(typed).unwrap(), words, "{typed}");
        }
    }

    #[test]
    fn what_would_be_passed_on_wrongly_is_an_error() {
        for (typed, advice) in [
            (r#"--json {"a": 1}"#, "single ones"),
            (r#"--names=[ "a" ]"#, "single ones"),
            ("–-eager", "no hyphen"),
            ("-—eager", "no hyphen"),
            ("--name “a”", "no quote"),
            ("--seqs\u{a0}4", "no-break space"),
            ("serve 2>&1", "needs a shell"),
            ("cd a && serve", "needs a shell"),
            ("--threads $(nproc)", "needs a shell"),
            ("--name 'a", "never closed"),
        ] {
            assert!(split(typed).unwrap_err().contains(advice), "{typed}");
        }
        for item in ["--max-model-len 8192", "-tp 8", "–-eager", "“a b”"] {
            assert!(check_item(item).is_err(), "{item}");
        }
        for item in ["--prompt=a b", "-1 2", "it’s fine", r#"{"a": 1}"#] {
            assert_eq!(check_item(item), Ok(()));
        }
    }
}
