//! The branch rules: which image a run uses.

use super::Trigger;
use super::inputs::Inputs;
use super::placeholders::{fill, of_suite};
use crate::files;
use crate::series::image::Reference;
use crate::series::{Image, ImageMode, RunInfo};
use crate::suite::Suite;
use crate::suite::settings::Build;
use crate::text::format::short_commit;
use anyhow::{Result, anyhow};

pub fn branch_image_prefix(suite: &Suite, run: &RunInfo) -> Option<String> {
    let (rules, values) = (suite.image.as_ref()?, of_suite(suite, run));
    let named = fill(rules.build.repository.as_ref().unwrap_or(&rules.latest), &values);
    let repository = Reference::parse(&named).ok()?.repository;
    Some(format!("{repository}:{}-benchmark-", suite.name.chars().take(40).collect::<String>()))
}

/// How the suite builds this run's image.
pub fn build_of(suite: &Suite, run: &RunInfo) -> Option<Build> {
    let (mut build, values) = (suite.image.as_ref()?.build.clone(), of_suite(suite, run));
    for value in build.args.values_mut().chain(build.base.iter_mut().flat_map(|base| base.args.values_mut())) {
        *value = fill(value, &values);
    }
    Some(build)
}

/// The image that a name with the run's placeholders stands for.
fn named(suite: &Suite, name: &str, key: &str, run: &RunInfo) -> Result<String> {
    let name = fill(name, &of_suite(suite, run));
    Reference::parse(&name).map_err(|error| anyhow!("{key}: {error}"))?;
    Ok(name)
}

pub fn latest_image(suite: &Suite, run: &RunInfo) -> Result<Option<String>> {
    suite.image.as_ref().map(|rules| named(suite, &rules.latest, "image.latest", run)).transpose()
}

pub fn choose_image(
    suite: &Suite,
    inputs: &Inputs,
    trigger: &Trigger,
    run: &RunInfo,
    notices: &mut Vec<String>,
) -> Result<Image> {
    let rules = suite.image.as_ref();
    let image = |mode, reference| Image { mode, reference, versions: Default::default() };
    match &inputs.image {
        Some(given)
            if run.on_main || trigger.follows_a_release() || rules.is_some_and(|rules| rules.allow_on_branches) =>
        {
            let given = named(suite, given, &format!("input `{}`", suite.image_input()), run)?;
            return Ok(image(ImageMode::Specified, Some(given)));
        }
        Some(given) => notices.push(format!(
            "{} ({given}) was ignored: only {} takes a given image",
            suite.image_input(),
            suite.main_branch
        )),
        None if run.on_main => return Ok(image(ImageMode::Latest, latest_image(suite, run)?)),
        None => {}
    }
    let commit = run.commit.as_deref().map_or("local".into(), |commit| files::safe_name(&short_commit(commit)));
    let tag = |prefix| format!("{prefix}{}-{}-{commit}", files::safe_name(&run.id), run.attempt);
    let is_version =
        |name: &str| ["VERSION", "REF", "COMMIT"].iter().any(|ending| name.to_uppercase().ends_with(ending));
    let versions =
        build_of(suite, run).into_iter().flat_map(|build| build.args).filter(|(name, _)| is_version(name)).collect();
    Ok(Image { versions, ..image(ImageMode::Build, branch_image_prefix(suite, run).map(tag)) })
}
