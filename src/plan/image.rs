//! The branch rules: which image each cell of a run uses.

use super::{Branch, Trigger};
use crate::series::axes::{BACKEND, HARDWARE};
use crate::series::image::Reference;
use crate::series::{Image, ImageMode, RunInfo};
use crate::spec::placeholders::fill;
use crate::spec::{Build, CellSpec, Container, ImageBuild, ImageSource};
use crate::suite::Suite;
use crate::suite::inputs::{Inputs, run_values};
use crate::util::files;
use crate::util::text::format::{list, short_commit};
use anyhow::{Context, Result, anyhow, bail};
use indexmap::IndexSet;
use std::collections::HashMap;

/// The image of a run, and those that it builds.
#[derive(Default)]
pub struct Images {
    pub run: Image,
    pub builds: Vec<ImageBuild>,
    /// That of the plain jobs.
    pub own: Option<String>,
}

/// Names the images of one run.
pub struct ImageNamer<'a> {
    suite: &'a Suite,
    run: &'a RunInfo,
    has_several: bool,
}

impl<'a> ImageNamer<'a> {
    pub fn new(suite: &'a Suite, run: &'a RunInfo) -> Self {
        Self { suite, run, has_several: suite.has_several_images() }
    }

    /// The image that a name with the run's placeholders stands for.
    fn named(&self, name: &str, key: &str) -> Result<String> {
        let name = if name.contains('{') { fill(name, &run_values(self.suite, self.run)) } else { name.into() };
        Reference::parse(&name).map_err(|error| anyhow!("{key}: {error}"))?;
        Ok(name)
    }

    /// Fills the run's placeholders in the images that a cell's processes have of their own.
    pub fn name_own_images(&self, cell: &mut CellSpec) -> Result<()> {
        let mut named = HashMap::new();
        for (process, image) in cell.own_images() {
            named.insert(image.clone(), self.named(image, &format!("{process}.image"))?);
        }
        cell.replace_own_images(|_, image| named.get(image).cloned());
        Ok(())
    }

    pub fn latest(&self, source: &ImageSource) -> Result<String> {
        self.named(&source.latest, "image.latest")
    }

    /// What every branch's build of this image is called, up to the run id.
    pub fn prefix(&self, source: &ImageSource) -> Result<String> {
        let named = self.named(source.build.repository.as_ref().unwrap_or(&source.latest), "image")?;
        let repository = Reference::parse(&named).map_err(|error| anyhow!(error))?.repository;
        Ok(format!("{repository}:{}-benchmark-", self.suite.name.chars().take(40).collect::<String>()))
    }

    /// Tells an image from the suite's others, if it has any.
    pub fn key(&self, source: &ImageSource) -> Option<String> {
        self.has_several.then(|| files::digest(&serde_json::to_vec(source).unwrap_or_default())[..8].into())
    }

    pub fn build(&self, source: &ImageSource) -> Result<ImageBuild> {
        let mut build = source.build.clone();
        let run = self.run;
        let values = run_values(self.suite, self.run);
        for value in build.args.values_mut().chain(build.base.iter_mut().flat_map(|base| base.args.values_mut())) {
            *value = fill(value, &values);
        }
        let commit = run.commit.as_deref().map_or("local".into(), |commit| files::safe_name(&short_commit(commit)));
        let mut image = format!("{}{}-{}-{commit}", self.prefix(source)?, files::safe_name(&run.id), run.attempt);
        // Several images may go to one repository.
        image.extend(self.key(source).map(|key| format!("-{key}")));
        Ok(ImageBuild { image, build })
    }
}

/// One entry of the `image` input.
struct Given {
    /// A backend, a kind of hardware, or `HARDWARE/BACKEND`. A bare reference has none.
    scope: Option<String>,
    reference: String,
}

impl Given {
    /// How closely it names the cell, if it does.
    fn closeness(&self, cell: &CellSpec) -> Option<u8> {
        let Some(scope) = &self.scope else { return Some(0) };
        let hardware = cell.axes.get(HARDWARE).map_or("", String::as_str);
        let backend = cell.axes.get(BACKEND).unwrap_or(&cell.series.backend);
        let names = [hardware, backend, &format!("{hardware}/{backend}")];
        (1..).zip(names).find(|(_, name)| name.eq_ignore_ascii_case(scope)).map(|(closeness, _)| closeness)
    }
}

fn read_given(text: &str, namer: &ImageNamer, cells: &[CellSpec]) -> Result<Vec<Given>> {
    let key = format!("input `{}`", namer.suite.image_input);
    let entries: Vec<&str> = if text.contains('=') { text.split([',', ';', ' ']).collect() } else { vec![text] };
    let mut all: Vec<Given> = Vec::new();
    for entry in entries.into_iter().map(str::trim).filter(|entry| !entry.is_empty()) {
        let (scope, name) =
            entry.split_once('=').map_or((None, entry), |(scope, name)| (Some(scope.to_lowercase()), name));
        if scope.as_ref().is_some_and(|scope| !scope.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c))) {
            bail!("{key}: `{entry}` is not an image reference, BACKEND=REF or HARDWARE/BACKEND=REF");
        }
        let given = Given { scope, reference: namer.named(name, &key)? };
        if all.iter().any(|other| other.scope == given.scope) {
            bail!("{key}: `{entry}` is a second image for the same cells; keep one");
        }
        if !cells.is_empty() && cells.iter().all(|cell| given.closeness(cell).is_none()) {
            bail!("{key}: `{entry}` fits no selected cell; expected one of {}", scopes(cells));
        }
        all.push(given);
    }
    let is_bare = |cell: &&CellSpec| given_for(&all, cell).is_some_and(|given| given.scope.is_none());
    let replaced: IndexSet<_> =
        cells.iter().filter(is_bare).map(|cell| cell.settings.image.as_ref().map(|source| &source.latest)).collect();
    if replaced.len() > 1 {
        bail!("{key}: the selected cells have {} images, so say which is meant, as {}", replaced.len(), scopes(cells));
    }
    Ok(all)
}

fn scopes(cells: &[CellSpec]) -> String {
    let scope = |cell: &CellSpec| match cell.axes.get(HARDWARE) {
        Some(hardware) => format!("{hardware}/{}=REF", cell.series.backend),
        None => format!("{}=REF", cell.series.backend),
    };
    list(cells.iter().map(scope).collect::<IndexSet<_>>(), 6)
}

fn given_for<'a>(all: &'a [Given], cell: &CellSpec) -> Option<&'a Given> {
    all.iter().filter(|given| given.closeness(cell).is_some()).max_by_key(|given| given.closeness(cell))
}

/// Gives each cell its image. One that the input does not name follows its branch's rule.
pub fn choose_images(
    namer: &ImageNamer,
    inputs: &Inputs,
    trigger: &Trigger,
    cells: &mut [CellSpec],
    has_plain_jobs: bool,
    notices: &mut Vec<String>,
) -> Result<Images> {
    let suite = namer.suite;
    // Nothing builds an image of a checkout, or of code that the ref does not hold.
    let on_main = trigger.branch(&suite.main_branch) != Branch::Other;
    let mut given = Vec::new();
    match &inputs.image {
        Some(text) if on_main || trigger.follows_a_release() || suite.takes_image_on_branches => {
            given = read_given(text, namer, cells).with_context(|| suite.file.clone())?;
        }
        Some(text) => notices.push(format!(
            "{} ({text}) was ignored: only {} takes a given image, unless the suite sets image.allow_on_branches",
            suite.image_input, suite.main_branch
        )),
        None => {}
    }
    let mut built: Vec<(ImageSource, ImageBuild)> = Vec::new();
    let mut by_rule = |source: Option<&ImageSource>, container: &Container| -> Result<Option<String>> {
        let Some(source) = source else { return Ok(None) };
        if on_main || container.is_off() {
            return namer.latest(source).map(Some);
        }
        if built.iter().all(|(known, _)| known != source) {
            built.push((source.clone(), namer.build(source)?));
        }
        Ok(built.iter().find(|(known, _)| known == source).map(|(_, build)| build.image.clone()))
    };
    for cell in cells.iter_mut() {
        cell.image = match given_for(&given, cell) {
            Some(given) => Some(given.reference.clone()),
            None => by_rule(cell.settings.image.as_deref(), &cell.settings.recipe.container)?,
        };
        if cell.settings.recipe.container.is_off() {
            cell.drop_unnamed_images();
        }
    }
    let mut own = given.iter().find(|given| given.scope.is_none()).map(|given| given.reference.clone());
    if own.is_none() && (has_plain_jobs || cells.is_empty()) {
        own = by_rule(suite.image.as_deref(), &suite.container)?;
    }
    if let Some((first, second)) = twins(&built) {
        notices.push(format!("{first} and {second} are built in just the same way; give each its own `image.build`"));
    }
    let builds: Vec<ImageBuild> = built.into_iter().map(|(_, build)| build).collect();
    let mode = match (given.is_empty(), on_main) {
        (true, true) => ImageMode::Latest,
        (true, false)
            if builds.is_empty() && suite.images().next().is_some() && (own.is_some() || !cells.is_empty()) =>
        {
            ImageMode::Latest
        }
        (false, _) if builds.is_empty() => ImageMode::Specified,
        _ => ImageMode::Build,
    };
    let is_version =
        |name: &str| ["VERSION", "REF", "COMMIT"].iter().any(|ending| name.to_uppercase().ends_with(ending));
    let mut run = Image { mode, reference: own.clone(), versions: Default::default() };
    for (name, value) in builds.iter().flat_map(|built| &built.build.args).filter(|(name, _)| is_version(name)) {
        let known = run.versions.entry(name.clone()).or_insert(value.clone());
        if known.split(", ").all(|other| other != value) && known != value {
            *known += &format!(", {value}");
        }
    }
    Ok(Images { run, builds, own })
}

/// Two images that differ on the main branch, and whose builds would not.
fn twins(built: &[(ImageSource, ImageBuild)]) -> Option<(&str, &str)> {
    let steps = |source: &ImageSource| Build { repository: None, ..source.build.clone() };
    for (place, (source, _)) in built.iter().enumerate() {
        let is_twin = |other: &&ImageSource| other.latest != source.latest && steps(other) == steps(source);
        if let Some(twin) = built[..place].iter().map(|(other, _)| other).find(is_twin) {
            return Some((&twin.latest, &source.latest));
        }
    }
    None
}
