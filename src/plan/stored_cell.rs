//! Plans one cell of a stored run, as the suite of that run's commit has it, and on that run's images.

use super::build::assemble;
use super::expand::by_id;
use super::image::Images;
use crate::series::{CellResult, Image, ImageMode, Run, RunInfo, public};
use crate::spec::{CellSpec, Plan};
use crate::suite::Suite;
use crate::util::text::format::short_commit;
use anyhow::{Context, Result, bail};

/// A cell that its suite does not list was given by hand, as one set of `param_lists`.
fn as_param_set(stored: &CellResult) -> Option<String> {
    let series = &stored.series;
    let (isl, osl) = series.workload.lengths()?;
    Some(format!("{isl},{osl},{},{}", series.load.concurrency?, series.workload.ratio()?))
}

fn find_cell(suite: &Suite, stored: &CellResult) -> Result<Option<CellSpec>> {
    let listed = by_id(suite, None, |id| id == stored.id)?.pop();
    match as_param_set(stored).filter(|_| listed.is_none()) {
        Some(set) => Ok(by_id(suite, Some(&set), |id| id == stored.id)?.pop()),
        None => Ok(listed),
    }
}

/// The site keeps only a fingerprint of an image that is a file's path. The suite's own will do if it has that one.
fn recover_image(stored: &str, of_suite: Option<&String>) -> Result<String> {
    if !public::is_fingerprint(stored) {
        return Ok(stored.into());
    }
    let same = of_suite.filter(|own| public::is_same(own, stored));
    same.cloned().context("its image was a private path, which the site does not keep, and the suite names another")
}

/// `now` is the identity of the new run.
pub fn plan(suite: &Suite, run: &Run, stored: &CellResult, now: RunInfo) -> Result<Plan> {
    let commit = short_commit(run.info.commit.as_deref().unwrap_or_default());
    let Some(mut cell) = find_cell(suite, stored)? else {
        bail!("at {commit}, {} has no cell {}, so the run had changes that were not committed", suite.file, stored.id);
    };
    if let Some((name, _)) = run.info.inputs.iter().find(|(_, value)| public::is_fingerprint(value)) {
        bail!("its input `{name}` had a private value, which the site does not keep");
    }
    cell.search_from(stored.metrics());
    let setup = &stored.result().setup;
    let of_suite = cell.settings.image.as_ref().map(|source| &source.latest);
    let image = setup.image.as_ref().or(run.image.reference.as_ref());
    cell.image = image.map(|image| recover_image(image, of_suite)).transpose()?;
    let had = setup.parts.as_ref().map(|parts| &parts.images);
    cell.replace_own_images(|process, image| {
        Some(recover_image(had?.get(process)?, Some(image)).unwrap_or(image.clone()))
    });

    let info = RunInfo { commit: run.info.commit.clone(), inputs: run.info.inputs.clone(), ..now };
    let image =
        Image { mode: ImageMode::Specified, reference: cell.image.clone(), versions: run.image.versions.clone() };
    let mut plan = assemble(suite, Images { run: image, ..Default::default() }, info, vec![cell], &[])?;
    // Whatever the suite then kept quiet, a person now wants to see.
    plan.policy.known_issues.clear();
    Ok(plan)
}
