//! A first suite for a team that has no catalog, and the schema that its editor needs.

use crate::suite::SuiteFile;
use crate::util::machine;
use crate::util::text::escape;
use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use serde::Serialize;

/// An engine that a first suite can be written for. Each has a server preset of its name.
#[derive(Clone, Copy, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Vllm,
    Sglang,
    Atom,
    #[value(name = "llama.cpp")]
    #[serde(rename = "llama.cpp")]
    LlamaCpp,
}

/// A small, commented suite for the current repository.
pub fn suite(engine: Engine, has_container: bool) -> Result<String> {
    let main_branch = machine::default_branch().filter(|branch| branch != "main").map(|branch| escape::yaml(&branch));
    let values = serde_json::json!({"engine": engine, "has_container": has_container, "main_branch": main_branch});
    let mut templates = minijinja::Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?);
    Ok(templates.render_str(include_str!("../../templates/starter.yaml.j2"), Serde(values))?)
}

/// The JSON Schema of a suite file, for editors.
pub fn schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<SuiteFile>().as_value())
}
