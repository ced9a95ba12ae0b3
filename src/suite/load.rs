//! Loads a suite file and what it includes, and validates it once.

use super::at::{At, Placeholders};
use super::axes::SIZES;
use super::checks::check_settings;
use super::combinations::{Levels, axis_values};
use super::files::{Files, Reader};
use super::loaded::{Suite, Variant};
use super::raw::{Model, SuiteFile};
use super::schedule_keys;
use super::sections::PullRequests;
use super::settings::level::MergedSettings;
use crate::series::selector::Cells;
use crate::series::{Branding, Policy, fold};
use crate::spec::{ImageSource, IssueRoute, IssueRoutes, JOB_PLACEHOLDERS, braced_names};
use crate::util::machine::git_bytes;
use crate::util::text::{self, branch_name};
use crate::util::{files, limits};
use anyhow::{Context, Result, bail};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

pub fn load(path: &Path) -> Result<Suite> {
    parse(path, &files::read_text(path, limits::CONFIG_BYTES)?)
}

/// Reads a suite's text as if it stood at `path`.
pub fn parse(path: &Path, text: &str) -> Result<Suite> {
    parse_with(path, text, &files::read)
}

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
    let typed = Files::parse(path, text, read)?;
    let raw = &typed.raw;
    let at = typed.at();
    let models = typed.models();
    let name = raw.name.clone().unwrap_or_else(|| name_from_file(path));
    at.key("name").id(&name)?;
    let former_names = raw.formerly.clone().map(|names| names.0).unwrap_or_default();
    for former in &former_names {
        at.key("formerly").id(former)?;
    }

    let mut axis_names: Vec<String> = axis_values(raw, &models).into_keys().collect();
    axis_names.retain(|name| !SIZES.contains(&name.as_str()));
    let input_names: Vec<String> = raw.inputs.keys().cloned().collect();
    let container = typed.container()?;
    let blank = MergedSettings {
        container: container.clone(),
        placeholders: Placeholders { axes: &axis_names, inputs: &input_names },
        ..Default::default()
    };
    let mut base = blank.clone();
    for (layer, at) in typed.layers() {
        blank.check(layer, &at)?;
        base = base.with(layer, &at)?;
    }
    let families = typed.families(&blank)?;
    let backend = raw.backend.as_ref().unwrap_or(&name);
    let variants = Levels { raw, models: &models, at: at.clone(), backend, base: base.clone(), families }.variants()?;
    let images: Vec<_> = typed.layers().filter_map(|(layer, _)| layer.image.as_ref().map(|image| &image.0)).collect();
    let placeholders: Vec<&str> =
        JOB_PLACEHOLDERS.iter().copied().chain(raw.inputs.keys().map(String::as_str)).collect();
    let jobs = crate::suite::jobs::build(raw, &base, &placeholders, &at)?;
    check_ids(raw, &models, &variants, &at)?;

    let (look, logo) = read_look(raw, path, &at.key("dashboard"), read)?;
    let with_thresholds = variants.iter().filter(|variant| !variant.thresholds.is_empty());
    let mut suite = Suite {
        file: typed.source.file.clone(),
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
        image_input: images.iter().rev().find_map(|keys| keys.input.clone()).unwrap_or("image".into()),
        takes_image_on_branches: images.iter().any(|keys| keys.allow_on_branches),
        sources: typed.sources(),
        container,
        publish: raw.publish.clone().unwrap_or_default(),
        workflow: typed.workflow(),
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
            specified_image_moves_baseline: images.iter().any(|keys| keys.specified_moves_baseline),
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

/// Ids name files and inputs, where case may not count. Display and former names lead to a history.
fn check_ids(raw: &SuiteFile, models: &[(&Model, At)], variants: &[Variant], at: &At) -> Result<()> {
    let models = models.iter().map(|(model, at)| (&model.id, at.clone()));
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
    let mut look = Branding {
        title: dashboard.title.clone(),
        logo: None,
        hue_offset: dashboard.hue_offset,
        suite_file,
        url: None,
    };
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
