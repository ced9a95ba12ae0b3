//! The versions of what was installed where a sample ran.

use super::public;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The name under which the server's own answer is kept.
pub const SERVER_VERSION: &str = "server";
const MOST_PACKAGES: usize = 2000;
const LONGEST_WORD: usize = 100;
/// By how likely they are to move a result: the engines, PyTorch, Triton, kernels, collectives, and the clients.
const LIKELIEST: [&[&str]; 6] = [
    &[SERVER_VERSION, "vllm", "sglang", "atom", "llama-cpp", "tensorrt"],
    &["torch"],
    &["triton"],
    &["flash", "aiter", "kernel", "xformers", "gemm", "cublas", "cudnn", "cutlass", "cuda", "rocm"],
    &["nccl", "rccl", "nixl", "nvshmem", "deep-ep", "mori", "mooncake"],
    &["transformers", "tokenizers", "aiperf", "guidellm", "lm-eval"],
];

/// Sorted `name==version` lines that may be published. It is one text, which many samples share.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Packages(Arc<str>);

fn is_plain(word: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._+!-".contains(c);
    (1..=LONGEST_WORD).contains(&word.len()) && word.chars().all(is_allowed)
}

/// One line of a listing. `pip freeze` has `name @ address` for what came from no index.
fn entry(line: &str) -> Option<(String, String)> {
    let (name, version) = line.split_once(" @ ").or_else(|| line.split_once("=="))?;
    let name = name.trim().to_lowercase().replace(['_', '.'], "-");
    let version = version.trim();
    if !is_plain(&name) || version.is_empty() {
        return None;
    }
    Some((name, if is_plain(version) { public::label(version) } else { public::private(version) }))
}

impl Packages {
    /// Each listing comes with a suffix for its packages' names. Of two lines for one name, Python loads the first.
    pub fn of_listings<'a>(listings: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<Self> {
        let mut versions = BTreeMap::new();
        for (suffix, listing) in listings {
            for (name, version) in listing.lines().filter_map(entry).take(MOST_PACKAGES) {
                versions.entry(name + suffix).or_insert(version);
            }
        }
        let lines: String = versions.iter().map(|(name, version)| format!("{name}=={version}\n")).collect();
        (!lines.is_empty()).then(|| Self(lines.into()))
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    pub fn by_name(&self) -> BTreeMap<String, String> {
        self.0
            .lines()
            .filter_map(|line| line.split_once("=="))
            .map(|(name, version)| (name.into(), version.into()))
            .collect()
    }
}

/// Less is likelier to have moved a result.
pub fn likelihood(name: &str) -> usize {
    // `triton-kernels` and `vllm-flash-attn` hold kernels, so a whole name counts before a part of one.
    let whole = LIKELIEST.iter().position(|names| names.contains(&name));
    whole
        .or(LIKELIEST.iter().rposition(|names| names.iter().any(|part| name.contains(part))))
        .unwrap_or(LIKELIEST.len())
}

#[cfg(test)]
mod tests {
    use crate::series::{Packages, PublicSetup};

    #[test]
    fn only_what_moved_is_listed_with_the_likeliest_first_and_no_address() {
        let setup =
            |listing: &str| PublicSetup { packages: Packages::of_listings([("", listing)]), ..Default::default() };
        let before = setup(
            "aiohttp==3.1\nNumPy==2\nnvidia_nccl_cu12==2.1\nown @ https://a.example/1.whl\ntriton==3.4\nvllm==0.1",
        );
        let after = setup(
            "WARNING: old pip\r\nvllm==0.2\r\nvllm==0.1\nnumpy==2\naiohttp==3.2\nnvidia-nccl-cu12==2.2\n\
             own @ https://me:key@a.example/2.whl?v==1\ntriton==3.5",
        );
        let told: Vec<String> = after.changes_since(&before).iter().map(ToString::to_string).collect();
        let expected = [
            "package vllm changed from 0.1 to 0.2",
            "package triton changed from 3.4 to 3.5",
            "package nvidia-nccl-cu12 changed from 2.1 to 2.2",
            "package aiohttp changed from 3.1 to 3.2",
            "package own changed",
        ];
        assert_eq!(told, expected);
        assert!(!format!("{after:?}").contains("example"));
        assert_eq!(after.changes_since(&setup("")), []);
    }
}
