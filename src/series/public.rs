//! The form in which a value may be published.
//!
//! A site is often public, and a path or an address can name a person, a customer or a machine. A fingerprint stands in
//! for such a value, and still shows when it changes.

use super::image::Reference;
use crate::util::{files, secrets};

const FINGERPRINT: char = '#';
const LONGEST_HUB_ID: usize = 200;
/// `models/next` is a folder, though it looks like a hub id.
const USUAL_FOLDERS: [&str; 12] = [
    "data",
    "dataset",
    "datasets",
    "model",
    "models",
    "checkpoint",
    "checkpoints",
    "ckpt",
    "weights",
    "output",
    "outputs",
    "tmp",
];
const FILE_ENDINGS: [&str; 14] = [
    "json",
    "jsonl",
    "csv",
    "tsv",
    "txt",
    "parquet",
    "arrow",
    "gz",
    "yaml",
    "gguf",
    "safetensors",
    "bin",
    "pt",
    "onnx",
];

pub fn fingerprint(text: &str) -> String {
    format!("{FINGERPRINT}{}", &files::digest(text.as_bytes())[..8])
}

/// For what already is a digest.
pub fn as_fingerprint(digest: &str) -> String {
    format!("{FINGERPRINT}{digest}")
}

pub fn is_fingerprint(text: &str) -> bool {
    text.strip_prefix(FINGERPRINT).is_some_and(|digest| digest.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Whether two values are one, though only one of them may be known by its fingerprint.
pub fn is_same(one: &str, other: &str) -> bool {
    one == other || (is_fingerprint(one) != is_fingerprint(other) && private(one) == private(other))
}

/// Always a fingerprint.
pub fn private(text: &str) -> String {
    if is_fingerprint(text) { text.into() } else { fingerprint(text) }
}

/// Whether it is `owner/name`, perhaps with a revision, and is not plainly a file or a folder.
pub fn is_hub_id(text: &str) -> bool {
    let Some((owner, name)) = text.split_once('/') else { return false };
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphanumeric())
            && word.chars().all(|character| character.is_ascii_alphanumeric() || "._-@:".contains(character))
    };
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    is_word(owner)
        && is_word(name)
        && text.len() <= LONGEST_HUB_ID
        && !owner.contains(['@', ':'])
        && !USUAL_FOLDERS.contains(&owner)
        && !FILE_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
}

/// For an argument or a variable: a short number or a yes or no as it is.
pub fn setting(text: &str) -> String {
    let is_short_number = text.len() <= 6 && text.parse::<f64>().is_ok();
    if text.is_empty() || is_short_number || crate::util::text::flag(text).is_some() {
        text.into()
    } else {
        fingerprint(text)
    }
}

/// For a model or a dataset: a hub id as it is.
pub fn location(text: &str) -> String {
    if is_hub_id(text) { text.into() } else { private(text) }
}

/// For a container's image: a reference as it is, which a file's path is not.
pub fn image(text: &str) -> String {
    let is_reference = Reference::parse(text).is_ok() && !text.ends_with(".sif") && !text.ends_with(".sqsh");
    if is_reference { text.into() } else { label(text) }
}

/// For a name or a version: as it is, unless it holds a path, an address or a secret.
pub fn label(text: &str) -> String {
    let is_path = |word: &str| (word.contains('/') && word != "/" && !is_hub_id(word)) || word.contains('\\');
    if text.split_whitespace().any(is_path) || secrets::holds_a_secret(text) { private(text) } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_plainly_harmless_stays() {
        for text in ["org/model-7.5B", "org/data@main", "org/model-GGUF:Q4_K_M"] {
            assert_eq!(location(text), text);
        }
        for text in ["/opt/a", "~/a", "./a", "data/customer.jsonl", "team/a.gguf", "models/next", "a.example/m?sig=1"] {
            assert!(is_fingerprint(&location(text)) && is_same(&location(text), text), "{text}");
        }
        for text in ["NVIDIA H100 80GB", "Navi 31 / Radeon", "v0.19.0", "release/v2"] {
            assert_eq!(label(text), text);
        }
        for text in ["built from /home/me/src", r"C:\models", "https://example.com/a.whl"] {
            assert!(is_fingerprint(&label(text)), "{text}");
        }
        assert_eq!(image("example.com/team/engine:1"), "example.com/team/engine:1");
        assert!(is_fingerprint(&image("/home/me/engine.sif")));
    }
}
