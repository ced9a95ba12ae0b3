//! What ATOM's launch scripts add to its catalogs. An import that lacked it would measure something else.

use super::draft::{Draft, Settings};
use crate::util::text::json::Json;
use serde_json::json;

const VLLM_FLAGS: &str = "--async-scheduling --load-format fastsafetensors \
    --compilation-config '{\"cudagraph_mode\": \"FULL_AND_PIECEWISE\"}' --trust-remote-code --kv-cache-dtype fp8";
const VLLM_LAST_FLAG: &str = "--no-enable-prefix-caching";
const VLLM_ENV: [(&str, &str); 2] = [("SAFETENSORS_FAST_GPU", "1"), ("VLLM_RPC_TIMEOUT", "1800000")];

const SGLANG_FLAGS: &str =
    "--trust-remote-code --kv-cache-dtype fp8_e4m3 --mem-fraction-static 0.8 --page-size 1 --disable-radix-cache";
/// A catalog sets this to take the place of those flags.
const SGLANG_FLAGS_VARIABLE: &str = "SGLANG_DEFAULT_SERVER_ARGS";
/// Without it, stock SGLang serves the model.
const SGLANG_PLUGIN: (&str, &str) = ("SGLANG_EXTERNAL_MODEL_PACKAGE", "atom.plugin.sglang.models");

/// Which of ATOM's three pipelines a catalog belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Pipeline {
    Native,
    Vllm,
    Sglang,
}

impl Pipeline {
    /// No catalog says which engine it is for, so its name and its settings must.
    pub fn of(file: &str, entries: &[Json]) -> Self {
        let name = file.rsplit('/').next().unwrap_or_default().to_lowercase();
        let text = entries.iter().map(|entry| entry.to_serde().to_string()).collect::<String>();
        let has_sglangs_settings = text.contains("SGLANG_") || text.contains("--mem-fraction-static");
        if name.contains("sglang") || (!name.contains("oot") && has_sglangs_settings) {
            Self::Sglang
        } else if name.contains("oot") || name.contains("vllm") || !text.contains("--kv_cache_dtype") {
            Self::Vllm
        } else {
            Self::Native
        }
    }

    /// The same for a catalog whose form only the plugins use.
    pub fn of_plugin(file: &str, entries: &[Json]) -> Self {
        if Self::of(file, entries) == Self::Sglang { Self::Sglang } else { Self::Vllm }
    }

    /// Gives a model the server that the pipeline's script starts. Its own variables must be set already.
    pub fn add_server(self, draft: &mut Draft, settings: &mut Settings) {
        match self {
            Self::Native => {
                draft.backends.insert("ATOM");
                settings.set("server", "atom");
            }
            Self::Vllm => {
                draft.backends.insert("ATOM-vLLM");
                let start = "vllm serve {model} --host {host} --port {port}";
                let command = format!("{start} {VLLM_FLAGS} {{args}} {VLLM_LAST_FLAG}");
                settings.set("server", json!({"preset": "vllm", "command": command}));
                for (name, value) in VLLM_ENV {
                    settings.env.entry(name.into()).or_insert(value.into());
                }
                draft.note(format!(
                    "atom_oot_test.sh, and no catalog, gives vLLM {VLLM_FLAGS} {VLLM_LAST_FLAG} and two variables; \
                     they were added, so compare them with your copy of that script"
                ));
            }
            Self::Sglang => {
                draft.backends.insert("ATOM-SGLang");
                let flags = settings.env.get(SGLANG_FLAGS_VARIABLE).map_or(SGLANG_FLAGS, |own| own.trim());
                let start = "python3 -m sglang.launch_server --model-path {model} --host {host} --port {port}";
                let with_flags = json!({"preset": "sglang", "command": format!("{start} {flags} {{args}}")});
                settings.set("server", if flags.is_empty() { "sglang".into() } else { with_flags });
                settings.env.entry(SGLANG_PLUGIN.0.into()).or_insert(SGLANG_PLUGIN.1.into());
                draft.note(format!(
                    "atom_sglang_test.sh gives SGLang {SGLANG_FLAGS} unless a model sets {SGLANG_FLAGS_VARIABLE}, and \
                     so does this suite; some versions of that script also give defaults to variables such as \
                     SGLANG_USE_AITER, which were not carried over"
                ));
            }
        }
    }
}

/// ATOM's benchmark client, which all its pipelines let load a model's own tokenizer code.
pub fn add_client(draft: &mut Draft, settings: &mut Settings) {
    settings.set("client", "atom");
    draft.client_args = Some("--trust-remote-code");
}
