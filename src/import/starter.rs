//! A first suite for a team that has no catalog, and the schema that its editor needs.

use crate::suite::SuiteFile;
use crate::util::machine;
use crate::util::text::escape;

/// A small, commented suite for the current repository.
pub fn suite() -> String {
    let starter = include_str!("../../templates/starter.yaml");
    match machine::default_branch().filter(|branch| branch != "main") {
        Some(branch) => {
            starter.replacen("version: 1\n", &format!("version: 1\nmain_branch: {}\n", escape::yaml(&branch)), 1)
        }
        None => starter.into(),
    }
}

/// The JSON Schema of a suite file, for editors.
pub fn schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<SuiteFile>().as_value())
}
