//! The branch rules: which image a run uses.

use super::inputs::Inputs;
use crate::files;
use crate::series::image::Reference;
use crate::series::{Image, ImageMode, RunInfo};
use crate::suite::Suite;
use crate::text::format::short_commit;
use anyhow::{Result, anyhow};

pub fn branch_image_prefix(suite: &Suite) -> Option<String> {
    let rules = suite.image.as_ref()?;
    let repository =
        rules.build.repository.as_deref().or(Reference::parse(&rules.latest).ok().map(|latest| latest.repository))?;
    Some(format!("{repository}:{}-benchmark-", suite.name.chars().take(40).collect::<String>()))
}

pub fn choose_image(suite: &Suite, inputs: &Inputs, run: &RunInfo, notices: &mut Vec<String>) -> Result<Image> {
    let rules = suite.image.as_ref();
    let image = |mode, reference| Image { mode, reference, versions: Default::default() };
    match &inputs.image {
        Some(given) if run.on_main || rules.is_some_and(|rules| rules.allow_on_branches) => {
            Reference::parse(given).map_err(|error| anyhow!("input `{}`: {error}", suite.image_input()))?;
            return Ok(image(ImageMode::Specified, Some(given.clone())));
        }
        Some(given) => notices.push(format!(
            "{} ({given}) was ignored: only {} takes a given image",
            suite.image_input(),
            suite.main_branch
        )),
        None if run.on_main => return Ok(image(ImageMode::Latest, rules.map(|rules| rules.latest.clone()))),
        None => {}
    }
    let commit = run.commit.as_deref().map_or("local".into(), |commit| files::safe_name(&short_commit(commit)));
    let tag = |prefix| format!("{prefix}{}-{}-{commit}", files::safe_name(&run.id), run.attempt);
    let is_version =
        |name: &str| ["VERSION", "REF", "COMMIT"].iter().any(|ending| name.to_uppercase().ends_with(ending));
    let versions =
        rules.iter().flat_map(|rules| rules.build.args.clone()).filter(|(name, _)| is_version(name)).collect();
    Ok(Image { versions, ..image(ImageMode::Build, branch_image_prefix(suite).map(tag)) })
}
