//! Loads a suite file and what it includes, and validates it once.

use super::at::{At, Placeholders};
use super::axes::SIZES;
use super::checks::check_settings;
use super::combinations::{Families, Levels, axis_values};
use super::loaded::{Suite, Variant};
use super::raw::{SharedFile, SuiteFile};
use super::sections::PullRequests;
use super::settings::level::MergedSettings;
use super::workflow::{Steps, Workflow};
use super::yaml::{self, Source};
use super::{schedule_keys, written};
use crate::series::selector::Cells;
use crate::series::{Branding, Policy, fold};
use crate::spec::{Container, ImageSource, IssueRoute, IssueRoutes, JOB_PLACEHOLDERS, braced_names};
use crate::util::machine::git_bytes;
use crate::util::text::flexible::Labels;
use crate::util::text::{self, branch_name};
use crate::util::{files, limits};
use anyhow::{Context, Result, bail};
use indexmap::IndexSet;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub fn load(path: &Path) -> Result<Suite> {
    parse(path, &files::read_text(path, limits::CONFIG_BYTES)?)
}

/// Reads a suite's text as if it stood at `path`.
pub fn parse(path: &Path, text: &str) -> Result<Suite> {
    parse_with(path, text, &files::read)
}

/// Gives a file of at most so many bytes.
type Reader<'a> = &'a dyn Fn(&Path, u64) -> Result<Vec<u8>>;

/// The suite as a commit has it. None if it has no such file.
pub fn load_at(path: &Path, commit: &str) -> Result<Option<Suite>> {
    let read = |path: &Path, limit: u64| {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let object = format!("{commit}:./{}", path.file_name().unwrap_or_default().to_string_lossy());
        let bytes = git_bytes(&["-C", &folder.to_string_lossy(), "cat-file", "blob", &object]);
        bytes.filter(|bytes| bytes.len() as u64 <= limit).with_context(|| format!("cannot read {}", path.display()))
    };
    let Ok(bytes) = read(path, limits::CONFIG_BYTES) else { return Ok(None) };
    parse_with(path, &text::decode(&bytes)?, &read).map(Some)
}

fn parse_with(path: &Path, text: &str, read: Reader) -> Result<Suite> {
    let (raw, source): (SuiteFile, _) = parse_versioned(path, text, |raw: &SuiteFile| raw.version)?;
    let at = At { source: &source, path: String::new() };
    let mut shared = Vec::new();
    include(
        path,
        &raw.include,
        &at,
        &mut shared,
        &mut Seen { files: IndexSet::new(), values: source.values, bytes: source.bytes },
        read,
    )?;
    let name = raw.name.clone().unwrap_or_else(|| name_from_file(path));
    at.key("name").id(&name)?;
    let former_names = raw.formerly.clone().map(|names| names.0).unwrap_or_default();
    for former in &former_names {
        at.key("formerly").id(former)?;
    }

    let mut axis_names: Vec<String> = axis_values(&raw).into_keys().collect();
    axis_names.retain(|name| !SIZES.contains(&name.as_str()));
    let input_names: Vec<String> = raw.inputs.keys().cloned().collect();
    let container = pick_container(&raw, &at, &shared)?;
    let base = MergedSettings {
        container: container.clone(),
        placeholders: Placeholders { axes: &axis_names, inputs: &input_names },
        ..Default::default()
    };
    base.check(raw.layer(), &at)?;
    let families = gather_families(&raw, &base, &at, &shared)?;
    let base = base.with(raw.layer(), &at)?;
    let backend = raw.backend.as_ref().unwrap_or(&name);
    let variants = Levels { raw: &raw, at: at.clone(), backend, base: base.clone(), families }.variants()?;
    let image_keys = raw.image.clone().map(|image| image.0).unwrap_or_default();
    let placeholders: Vec<&str> =
        JOB_PLACEHOLDERS.iter().copied().chain(raw.inputs.keys().map(String::as_str)).collect();
    let jobs = crate::suite::jobs::build(&raw, &base, &placeholders, &at)?;
    check_ids(&raw, &variants, &at)?;

    let (look, logo) = read_look(&raw, path, &at.key("dashboard"), read)?;
    let with_thresholds = variants.iter().filter(|variant| !variant.thresholds.is_empty());
    let mut suite = Suite {
        file: source.file.clone(),
        main_branch: branch_name(raw.main_branch.as_deref().unwrap_or("main"))
            .map_err(|error| at.key("main_branch").error(error))?,
        max_parallel: raw.max_parallel.map(|most| most.0),
        local_only: raw.local_only,
        inputs: raw.inputs.clone(),
        manual: raw.manual.clone().unwrap_or_default(),
        schedule: None,
        pull_request: raw.pull_request.clone().map(|rules| with_branch_names(rules, &at)).transpose()?,
        push: raw.push.clone(),
        image: own_image(&base, &variants)?,
        image_input: image_keys.input.unwrap_or("image".into()),
        takes_image_on_branches: image_keys.allow_on_branches,
        sources: shared.iter().map(|(_, source)| source).chain([&source]).cloned().collect(),
        container,
        publish: raw.publish.clone().unwrap_or_default(),
        workflow: gather_workflow(&raw, &shared),
        rerun_budget: raw.rerun_budget.unwrap_or(3),
        confirm: raw.confirm,
        profile_budget: raw.profile_budget.unwrap_or(0),
        policy: Policy {
            rule: Default::default(),
            thresholds: with_thresholds.map(|variant| (variant.named.id(), variant.thresholds.clone())).collect(),
            known_issues: variants
                .iter()
                .filter_map(|variant| Some((variant.named.id(), variant.known_issue.clone()?)))
                .collect(),
            max_baseline_age_days: raw.max_baseline_age_days,
            specified_image_moves_baseline: image_keys.specified_moves_baseline,
        },
        issue_routes: issue_routes(&base.issue_route, &variants),
        name,
        former_names,
        variants,
        jobs,
        look,
        logo,
    };
    suite.schedule =
        raw.schedule.as_ref().map(|raw| schedule_keys::build(raw, &suite, &at.key("schedule"))).transpose()?;
    for group in suite.schedule.iter().flat_map(|schedule| &schedule.groups) {
        for variant in suite.variants.iter_mut().filter(|_| group.name.is_some()) {
            if group.members.cells_of(&variant.named.id()) == Some(&Cells::ALL) {
                variant.named.groups.extend(group.name.clone());
            }
        }
    }
    check_settings(&suite, &at)?;
    Ok(suite)
}

fn issue_routes(of_suite: &IssueRoute, variants: &[Variant]) -> IssueRoutes {
    let with_own = variants.iter().filter(|variant| variant.issue_route != *of_suite);
    let of_variants = with_own.map(|variant| (variant.named.id(), variant.issue_route.clone())).collect();
    IssueRoutes { of_suite: of_suite.clone(), of_variants }
}

fn with_branch_names(mut rules: PullRequests, at: &At) -> Result<PullRequests> {
    for branch in rules.branches.iter_mut().flat_map(|branches| &mut branches.0) {
        *branch = branch_name(branch).map_err(|error| at.key("pull_request.branches").error(error))?;
    }
    Ok(rules)
}

/// The suite's own level may leave its image to be completed by the others.
fn own_image(base: &MergedSettings, variants: &[Variant]) -> Result<Option<Arc<ImageSource>>> {
    let Some((image, at)) = base.image.clone() else { return Ok(None) };
    let holds_axes = braced_names(&serde_json::to_string(&image)?)
        .any(|name| base.placeholders.axes.iter().any(|axis| axis == name));
    match image.complete(&Default::default(), &at) {
        Ok(image) => Ok(Some(Arc::new(image)).filter(|_| !holds_axes)),
        Err(_) if variants.iter().any(|variant| variant.settings.image.is_some()) => Ok(None),
        Err(error) => Err(error),
    }
}

fn name_from_file(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "-");
    Some(name.trim_start_matches(['.', '_', '-'])).filter(|name| !name.is_empty()).unwrap_or("suite").to_string()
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

type Shared = Vec<(SharedFile, Source)>;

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
    shared: &mut Shared,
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
        include(&path, &file.include, &At { source: &source, path: String::new() }, shared, seen, read)?;
        shared.push((file, source));
    }
    Ok(())
}

fn gather_families<'a>(
    raw: &'a SuiteFile,
    base: &MergedSettings<'a>,
    at: &At<'a>,
    shared: &'a Shared,
) -> Result<Families<'a>> {
    let mut families = Families::new();
    for (table, source) in
        shared.iter().map(|(file, source)| (&file.families, source)).chain([(&raw.families, at.source)])
    {
        for (name, family) in table {
            let at = At { source, path: format!("families.{name}") };
            at.id(name)?;
            base.check(family.layer(), &at)?;
            if let Some((_, first)) = families.insert(name, (family, at.clone())) {
                return Err(at.error(format!("family `{name}` is already defined at {}; rename one", first.place())));
            }
        }
    }
    Ok(families)
}

/// The suite's own steps come after those of the files that it includes.
fn gather_workflow(raw: &SuiteFile, shared: &Shared) -> Workflow {
    let own = raw.workflow.clone().unwrap_or_default();
    let mut steps = Steps::default();
    for (file, _) in shared {
        steps.extend(&file.workflow.steps);
    }
    steps.extend(&own.steps);
    Workflow { steps, ..own }
}

fn pick_container(raw: &SuiteFile, at: &At, shared: &Shared) -> Result<Container> {
    let mut candidates =
        shared.iter().map(|(file, source)| (&file.container, source)).chain([(&raw.container, at.source)]);
    let Some((Some(container), source)) = candidates.rfind(|(container, _)| container.is_some()) else {
        return Ok(Container::default());
    };
    container.secrets.iter().try_for_each(|name| At { source, path: "container.secrets".into() }.variable(name))?;
    Ok(container.clone())
}

/// Ids name files and inputs, where case may not count. Display and former names lead to a history.
fn check_ids(raw: &SuiteFile, variants: &[Variant], at: &At) -> Result<()> {
    let models = raw.models.iter().enumerate().map(|(index, model)| (&model.id, at.item("models", index)));
    let jobs = raw.jobs.iter().enumerate().map(|(index, job)| (&job.id, at.item("jobs", index)));
    let mut ids = HashMap::new();
    for (id, at) in models.chain(jobs) {
        if id.eq_ignore_ascii_case("all") {
            return Err(at.error("the id `all` is taken: it selects everything"));
        }
        if let Some(first) = ids.insert(fold(id), at.place()) {
            return Err(at.error(format!("duplicate id `{id}`, first used at {first}; rename one")));
        }
    }
    if ids.is_empty() {
        return Err(at.error("the suite has no `models` and no `jobs`"));
    }
    let mut owners: HashMap<String, &Variant> = HashMap::new();
    for variant in variants {
        for alias in variant.named.aliases() {
            if let Some(first) = owners.insert(alias.clone(), variant) {
                let id = variant.named.id();
                let first_id = first.named.id();
                let clash = if id == first_id { "duplicate id: " } else { "" };
                bail!(
                    "{}: {clash}`{id}` and `{first_id}` ({}) would share a series, since both are called `{alias}`; \
                     give each its own suffix and name",
                    variant.place,
                    first.place
                );
            }
        }
    }
    Ok(())
}

fn read_look(raw: &SuiteFile, path: &Path, at: &At, read: Reader) -> Result<(Branding, Option<Vec<u8>>)> {
    let suite_file = Some(path.display().to_string()).filter(|_| path.is_relative() && !path.starts_with(".."));
    let Some(dashboard) = &raw.dashboard else { return Ok((Branding { suite_file, ..Default::default() }, None)) };
    let mut look =
        Branding { title: dashboard.title.clone(), logo: None, hue_offset: dashboard.hue_offset, suite_file };
    let Some(name) = &dashboard.logo else { return Ok((look, None)) };
    let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();
    if !["png", "jpg", "jpeg", "webp", "svg"].contains(&extension.as_str()) {
        return Err(at.key("logo").error(format!("found `{name}`; expected a PNG, JPEG, WebP or SVG file")));
    }
    let logo =
        read(&path.with_file_name(name), limits::LOGO_BYTES).map_err(|e| at.key("logo").error(format!("{e:#}")))?;
    look.logo = Some(format!("logo-{}.{extension}", files::digest(&logo)));
    Ok((look, Some(logo)))
}
