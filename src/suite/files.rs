//! A suite's file and those that it includes, and how their sections are joined.

use super::at::At;
use super::combinations::Families;
use super::raw::{Model, SharedFile, SharedWorkflow, SuiteFile};
use super::settings::level::{Layer, MergedSettings};
use super::workflow::{Steps, Workflow};
use super::written;
use super::yaml::{self, Source};
use crate::spec::Container;
use crate::util::text::flexible::Labels;
use crate::util::{limits, text};
use anyhow::{Context, Result};
use indexmap::IndexSet;
use std::path::{Path, PathBuf};

/// Gives a file of at most so many bytes.
pub type Reader<'a> = &'a dyn Fn(&Path, u64) -> Result<Vec<u8>>;

/// A suite as it is typed.
pub struct Files {
    pub raw: SuiteFile,
    pub source: Source,
    /// Each comes after those that it includes.
    shared: Vec<(SharedFile, Source)>,
}

/// A newer format is named as such, before any of its unknown keys.
fn parse_versioned<T: serde::de::DeserializeOwned>(
    path: &Path,
    text: &str,
    version: fn(&T) -> u32,
) -> Result<(T, Source)> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u32,
    }
    let file = path.display().to_string();
    let parsed = yaml::parse::<T>(&file, text);
    if !parsed.as_ref().is_ok_and(|(raw, _)| version(raw) == 1)
        && let Ok((Versioned { version: found @ (0 | 2..) }, source)) = yaml::parse(&file, text)
    {
        return Err(source.error("version", format!("found {found}; this benchgrid reads version 1")));
    }
    let (raw, source) = parsed?;
    written::check(&source)?;
    Ok((raw, source))
}

/// The files that a suite has read so far, and their size together.
struct Seen {
    files: IndexSet<PathBuf>,
    values: u64,
    bytes: u64,
}

fn include(
    from: &Path,
    names: &Option<Labels>,
    at: &At,
    shared: &mut Vec<(SharedFile, Source)>,
    seen: &mut Seen,
    read: Reader,
) -> Result<()> {
    for name in names.iter().flat_map(|names| &names.0) {
        let path = from.with_file_name(name);
        let text = read(&path, limits::CONFIG_BYTES)
            .and_then(|bytes| text::decode(&bytes).with_context(|| path.display().to_string()))
            .map_err(|error| at.key("include").error(format!("{error:#}")))?;
        if !seen.files.insert(path.canonicalize().unwrap_or(path.clone())) {
            continue;
        }
        if seen.files.len() > limits::INCLUDES {
            return Err(at.key("include").error(format!("passes the limit of {} included files", limits::INCLUDES)));
        }
        let (file, source) = parse_versioned(&path, &text, |file: &SharedFile| file.version)?;
        seen.values += source.values;
        seen.bytes += source.bytes;
        yaml::check_size(seen.values, seen.bytes).map_err(|limit| {
            at.key("include").error(format!("with `{name}`, and with aliases expanded, the suite {limit}"))
        })?;
        include(&path, &file.include, &top(&source), shared, seen, read)?;
        shared.push((file, source));
    }
    Ok(())
}

fn top(source: &Source) -> At<'_> {
    At { source, path: String::new() }
}

impl Files {
    /// Reads a suite's text as if it stood at `path`.
    pub fn parse(path: &Path, text: &str, read: Reader) -> Result<Self> {
        let (raw, source): (SuiteFile, _) = parse_versioned(path, text, |raw: &SuiteFile| raw.version)?;
        let mut shared = Vec::new();
        let mut seen = Seen { files: IndexSet::new(), values: source.values, bytes: source.bytes };
        include(path, &raw.include, &top(&source), &mut shared, &mut seen, read)?;
        Ok(Self { raw, source, shared })
    }

    pub fn at(&self) -> At<'_> {
        top(&self.source)
    }

    pub fn sources(&self) -> Vec<Source> {
        self.layers().map(|(_, at)| at.source.clone()).collect()
    }

    /// The settings at the top of each file, with the suite's own last.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = (Layer<'_>, At<'_>)> {
        let shared = self.shared.iter().map(|(file, source)| (file.layer(), top(source)));
        shared.chain([(self.raw.layer(), self.at())])
    }

    pub fn models(&self) -> Vec<(&Model, At<'_>)> {
        let shared = self.shared.iter().map(|(file, source)| (&file.models, source));
        let mut models = Vec::new();
        for (listed, source) in shared.chain([(&self.raw.models, &self.source)]) {
            models.extend(listed.iter().enumerate().map(|(index, model)| (model, top(source).item("models", index))));
        }
        models
    }

    pub fn families<'a>(&'a self, base: &MergedSettings<'a>) -> Result<Families<'a>> {
        let shared = self.shared.iter().map(|(file, source)| (&file.families, source));
        let mut families = Families::new();
        for (table, source) in shared.chain([(&self.raw.families, &self.source)]) {
            for (name, family) in table {
                let at = At { source, path: format!("families.{name}") };
                at.id(name)?;
                base.check(family.layer(), &at)?;
                if let Some((_, first)) = families.insert(name, (family, at.clone())) {
                    let message = format!("family `{name}` is already defined at {}; rename one", first.place());
                    return Err(at.error(message));
                }
            }
        }
        Ok(families)
    }

    /// The suite's own steps come last, and its own keys win.
    pub fn workflow(&self) -> Workflow {
        let mut workflow = self.raw.workflow.clone().unwrap_or_default();
        for (file, _) in self.shared.iter().rev() {
            let SharedWorkflow { install, runner, actions, steps } = &file.workflow;
            if !workflow.install.is_set() && workflow.install.sha256.is_none() {
                workflow.install = install.clone();
            }
            workflow.runner = workflow.runner.or(runner.clone());
            for (name, reference) in actions {
                workflow.actions.entry(name.clone()).or_insert(reference.clone());
            }
            let later: Steps = std::mem::replace(&mut workflow.steps, steps.clone());
            workflow.steps.extend(&later);
        }
        workflow
    }

    /// The last file's that has one.
    pub fn container(&self) -> Result<Container> {
        let Some((container, at)) = self.layers().rev().find_map(|(layer, at)| Some((layer.container.clone()?, at)))
        else {
            return Ok(Container::default());
        };
        container.secrets.iter().try_for_each(|name| at.key("container.secrets").variable(name))?;
        Ok(container)
    }
}
