//! How each engine spells what a shape asks for.

use crate::import::draft::Settings;
use crate::util::text::json::Json;

/// An engine, and its flags for the features that a catalog names.
pub struct Engine {
    pub name: &'static str,
    pub dp_attention: &'static str,
    pub mtp: &'static str,
}

pub const ENGINES: [Engine; 3] = [
    Engine {
        name: "vllm",
        dp_attention: "--tensor-parallel-size 1 --data-parallel-size {tp}",
        mtp: r#"--speculative-config '{"method": "mtp", "num_speculative_tokens": 1}'"#,
    },
    Engine { name: "sglang", dp_attention: "--tp-size {tp} --attn-dp-size {tp}", mtp: "--speculative-algorithm EAGLE" },
    Engine { name: "atom", dp_attention: "--enable-dp-attention", mtp: "--method mtp" },
];

impl Engine {
    /// The flags that make it draft so many tokens at a time.
    pub fn mtp_of(&self, steps: u32) -> String {
        match self.name {
            "sglang" => format!(
                "{} --speculative-num-steps {steps} --speculative-eagle-topk 1 --speculative-num-draft-tokens {}",
                self.mtp,
                steps.saturating_add(1)
            ),
            "vllm" => self.mtp.replace(": 1}", &format!(": {steps}}}")),
            _ => format!("{} --num-speculative-tokens {steps}", self.mtp),
        }
    }
}

/// Adds the flags of a shape's further kinds of parallelism, and returns their names, such as `ep8`.
pub fn parallelism(backend: &str, shape: &Json, settings: &mut Settings) -> Vec<String> {
    let expert = if backend.starts_with("sglang") { "--ep-size" } else { "--enable-expert-parallel" };
    let mut names = Vec::new();
    for (key, flag) in [
        ("pp", "--pipeline-parallel-size"),
        ("ep", expert),
        ("dcp-size", "--decode-context-parallel-size"),
        ("pcp-size", "--prefill-context-parallel-size"),
    ] {
        let Some(size) = shape.get(key).positive().filter(|size| *size > 1) else { continue };
        settings.add_words([flag.to_string()].into_iter().chain(flag.ends_with("size").then(|| size.to_string())));
        names.push(format!("{}{size}", key.trim_end_matches("-size")));
    }
    names
}
