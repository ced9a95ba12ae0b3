//! Which names of variables, flags and keys stand for a secret.
//!
//! In this field a token is usually a piece of text, so most names that hold the word are harmless.

use crate::util::text::words_of;

/// How surely a name stands for a secret.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Likelihood {
    No,
    /// As `DEPLOY_KEY`, which cannot be told from `SORT_KEY` by its name alone.
    Maybe,
    Sure,
}

const SURE_WORDS: [&str; 8] =
    ["secret", "secrets", "password", "passwd", "passphrase", "apikey", "credentials", "authorization"];
/// These may end the name of a secret.
const DOUBTFUL_WORDS: [&str; 9] = ["token", "key", "keys", "pass", "pat", "auth", "credential", "webhook", "cookie"];
/// Before `token` or `key`, these leave no doubt.
const OWNERS: [&str; 15] = [
    "api",
    "access",
    "auth",
    "bearer",
    "hf",
    "hub",
    "huggingface",
    "github",
    "gh",
    "session",
    "security",
    "private",
    "license",
    "account",
    "admin",
];
/// Before `token`, these make it a piece of a model's text.
const OF_A_MODEL: [&str; 12] =
    ["per", "eos", "bos", "pad", "unk", "stop", "first", "second", "last", "next", "input", "output"];
/// A name that ends so tells about a secret, and does not hold it.
const ABOUT_A_SECRET: [&str; 8] = ["path", "file", "dir", "name", "env", "var", "source", "sock"];
/// What people type where a server wants a key and checks none.
const STAND_INS: [&str; 14] = [
    "empty",
    "none",
    "null",
    "dummy",
    "fake",
    "test",
    "unused",
    "not-needed",
    "true",
    "false",
    "infinity",
    "bearer",
    "basic",
    "token",
];

/// A shorter value would blank out parts of ordinary text.
pub const SHORTEST: usize = 4;
/// From this length on, a value is unlikely to turn up by chance inside a word or a figure.
pub const DISTINCTIVE: usize = 8;
const SHORTEST_RANDOM: usize = 16;

fn likelihood(name: &str) -> Likelihood {
    let words = words_of(name);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let Some((last, earlier)) = words.split_last() else { return Likelihood::No };
    if ABOUT_A_SECRET.contains(last) {
        return Likelihood::No;
    }
    if SURE_WORDS.contains(last) || last.ends_with("password") || name == "--token" {
        return Likelihood::Sure;
    }
    let before = earlier.last().copied().unwrap_or_default();
    if *last == "token" && OF_A_MODEL.contains(&before) {
        return Likelihood::No;
    }
    if ["token", "key", "keys"].contains(last) && (OWNERS.contains(&before) || before == "secret") {
        return Likelihood::Sure;
    }
    let is_doubtful = |word: &&str| SURE_WORDS.contains(word) || DOUBTFUL_WORDS.contains(word);
    if words.iter().any(is_doubtful) { Likelihood::Maybe } else { Likelihood::No }
}

/// False for what no secret looks like: a stand-in, a flag, a path, or the name of a variable to fill in.
pub fn could_be_a_secret(value: &str) -> bool {
    let is_stand_in = STAND_INS.iter().any(|word| value.eq_ignore_ascii_case(word));
    let is_path = ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || (value.starts_with('/') && !looks_random(value));
    let is_variable = value.strip_prefix('$').is_some_and(is_a_variable_or_command);
    value.len() >= SHORTEST && !is_stand_in && !is_path && !is_variable && !value.starts_with(['-', '*'])
}

/// Of what follows a `$`.
fn is_a_variable_or_command(text: &str) -> bool {
    text.starts_with(|first: char| "{(".contains(first) || first.is_ascii_uppercase())
        || text.chars().all(|character| character.is_ascii_lowercase() || character == '_')
}

/// Whether it holds a long run of mixed letters and digits, as a generated key does.
fn looks_random(value: &str) -> bool {
    let is_random = |part: &str| {
        part.len() >= SHORTEST_RANDOM
            && part.contains(|character: char| character.is_ascii_digit())
            && part.contains(|character: char| character.is_ascii_alphabetic())
    };
    value.split(|character: char| !character.is_ascii_alphanumeric()).any(is_random)
}

/// Whether a flag, key or variable of this name plainly has a secret for its value. A suite may not hold such a pair.
pub fn is_literal_secret(name: &str, value: &str) -> bool {
    if name.contains('=') || !could_be_a_secret(value) {
        return false;
    }
    match likelihood(name) {
        Likelihood::Sure => true,
        Likelihood::Maybe => looks_random(value) && !value.contains('/'),
        Likelihood::No => false,
    }
}

pub fn is_named_like_a_secret(name: &str) -> bool {
    likelihood(name) == Likelihood::Sure
}

/// Whether a variable's value should be hidden. Hiding too much does little harm, so a doubt is enough.
pub fn should_hide_variable(name: &str, value: &str) -> bool {
    match likelihood(name) {
        Likelihood::Sure => could_be_a_secret(value),
        Likelihood::Maybe => could_be_a_secret(value) && value.len() >= DISTINCTIVE,
        Likelihood::No => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_told_apart() {
        for (expected, names) in [
            (Likelihood::Sure, "HF_TOKEN VLLM_API_KEY --api-key --hf-token --token apiKey PGPASSWORD client_secret"),
            (Likelihood::Sure, "AWS_SECRET_ACCESS_KEY HUGGING_FACE_HUB_TOKEN HF_TOKEN_2 Authorization"),
            (Likelihood::Maybe, "DEPLOY_KEY KEY SLACK_WEBHOOK_URL CI_JOB_TOKEN --prompt-key SECRET_THING"),
            (Likelihood::No, "--max-num-batched-tokens TOKENIZERS_PARALLELISM time_to_first_token eos_token"),
            (Likelihood::No, "HF_TOKEN_PATH SSH_AUTH_SOCK --tokenizer PWD --ssl-keyfile MONKEY"),
        ] {
            for name in names.split(' ') {
                assert_eq!(likelihood(name), expected, "{name}");
            }
        }
    }

    #[test]
    fn only_a_plain_secret_is_a_literal() {
        for (name, value, expected) in [
            ("--api-key", "hunter2", true),
            ("--api-key", "EMPTY", false),
            ("--api-key", "$KEY", false),
            ("--api-key", "--port", false),
            ("--prompt-key", "question", false),
            ("DEPLOY_KEY", "a1b2c3d4e5f6a7b8c9", true),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/key.json", false),
        ] {
            assert_eq!(is_literal_secret(name, value), expected, "{name} {value}");
        }
    }
}
