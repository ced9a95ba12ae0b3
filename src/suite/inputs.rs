//! The inputs of a run by hand, and what they do.

use super::choices::{DROPDOWNS, NOTHING, checkboxes, dropdown_options};
use super::{Suite, secret_input};
use crate::series::RunInfo;
use crate::series::selector::{Selection, terms};
use crate::spec::events::{ARGS, Input, MODELS, PARAM_LISTS, PROFILE, PUBLISH, RUNNER};
use crate::spec::{CellSpec, RunsOn, Values, arguments, placeholders};
use crate::util::text::format::{clip, list};
use crate::util::{limits, secrets, text};
use anyhow::{Result, anyhow, bail};
use indexmap::IndexMap;

/// What the input `runner` shows until another is chosen.
pub const USUAL_RUNNER: &str = "as in the suite";

/// Those of `args`, `runner` and `profile` that the suite has, and has not given a meaning of its own.
pub fn optional_inputs(suite: &Suite) -> Vec<&'static str> {
    let models = suite.variants.iter().map(|variant| &variant.named.model);
    let of_jobs = suite.jobs.iter().flat_map(|job| &job.checkbox);
    let own: Vec<&String> = suite.inputs.keys().chain([&suite.image_input]).chain(models).chain(of_jobs).collect();
    let mut names = vec![ARGS, RUNNER, PROFILE];
    names.retain(|name| !suite.variants.is_empty() && own.iter().all(|own| !own.eq_ignore_ascii_case(name)));
    names.retain(|name| *name != RUNNER || suite.manual.runners.is_some());
    names
}

/// The inputs of a run, checked and sorted by what they do.
#[derive(Debug, Default)]
pub struct Inputs {
    /// The ticked checkboxes' ids and the dropdowns' choices, with what each covers.
    pub ticked: IndexMap<String, Selection>,
    pub models: Option<String>,
    pub param_lists: Option<String>,
    pub image: Option<String>,
    /// For `hardware` and `backend`, the values to keep.
    pub axes: IndexMap<&'static str, Vec<String>>,
    pub publish_is_off: bool,
    pub profile: bool,
    /// `args`, `runner` and the suite's own, where they differ from their default.
    pub changed: Values,
}

/// Sorts out the inputs. Of two with one name, the later counts.
pub fn read(suite: &Suite, given: &[Input]) -> Result<Inputs> {
    let checkboxes = checkboxes(suite);
    let axes = suite.narrowing_axes();
    let optional = optional_inputs(suite);
    let mut inputs = Inputs::default();
    for Input { name, value, is_explicit } in given {
        let text = Some(value.trim().to_string()).filter(|text| !text.is_empty());
        let flag = |default: bool| match &text {
            Some(text) => text::flag(text).ok_or_else(|| anyhow!("input `{name}` is `{text}`; expected true or false")),
            None => Ok(default),
        };
        let is = |other: &str| name.eq_ignore_ascii_case(other);
        let is_optional = |other: &str| is(other) && optional.contains(&other);
        if let Some((name, own)) = suite.inputs.get_key_value(&name.to_lowercase()) {
            inputs.change(name, text.filter(|text| *text != own.default), &own.options)?;
            continue;
        }
        if let Some(axis) = axes.iter().find(|axis| is(axis)) {
            match text.filter(|text| !text.eq_ignore_ascii_case("all")) {
                Some(text) => inputs.axes.insert(axis, terms(&text)),
                None => inputs.axes.shift_remove(axis),
            };
            continue;
        }
        let checkbox =
            checkboxes.iter().find(|checkbox| is(&checkbox.input)).or_else(|| checkboxes.iter().find(|c| is(&c.id)));
        let is_dropdown = DROPDOWNS.into_iter().any(is) && (checkbox.is_none() || flag(false).is_err());
        match checkbox {
            _ if is(MODELS) => inputs.models = text,
            _ if is(PARAM_LISTS) => inputs.param_lists = text,
            _ if is(PUBLISH) => inputs.publish_is_off = !flag(true)?,
            _ if is(suite.image_input.as_str()) || (*is_explicit && is("image")) => inputs.image = text,
            _ if is_optional(PROFILE) => inputs.profile = flag(false)?,
            _ if is_optional(ARGS) => {
                added_arguments(value)?;
                inputs.change(ARGS, text, &[])?;
            }
            _ if is_optional(RUNNER) => {
                let runners = suite.manual.runners.as_ref().map_or(&[][..], |runners| &runners.0);
                inputs.change(RUNNER, text.filter(|text| text != USUAL_RUNNER), runners)?;
            }
            _ if is_dropdown => inputs.choose(suite, name, text)?,
            Some(checkbox) if flag(false)? => drop(inputs.ticked.insert(checkbox.id.clone(), checkbox.members.clone())),
            Some(checkbox) => drop(inputs.ticked.shift_remove(&checkbox.id)),
            None if *is_explicit && is(RUNNER) => {
                bail!(
                    "{}: the input `runner` takes only what manual.runners lists, and there is no such list",
                    suite.file
                )
            }
            None if *is_explicit => {
                let known = checkboxes
                    .iter()
                    .map(|checkbox| checkbox.id.as_str())
                    .chain([MODELS, PARAM_LISTS, PUBLISH, suite.image_input.as_str()])
                    .chain(axes)
                    .chain(optional)
                    .chain(suite.inputs.keys().map(String::as_str));
                bail!("{}: unknown input `{name}`; {}", suite.file, text::suggest(name, known));
            }
            None => {}
        }
    }
    Ok(inputs)
}

impl Inputs {
    /// With no value, the input has its default.
    fn change(&mut self, name: &str, value: Option<String>, options: &[String]) -> Result<()> {
        match value {
            Some(value) => self.changed.insert(name.into(), checked(name, value, options)?),
            None => self.changed.remove(name),
        };
        Ok(())
    }

    fn choose(&mut self, suite: &Suite, dropdown: &str, option: Option<String>) -> Result<()> {
        let Some(option) = option.filter(|option| option != NOTHING) else { return Ok(()) };
        let options = dropdown_options(suite);
        let Some(members) = options.get(&option) else {
            let advice = text::suggest(&option, options.keys());
            bail!("{}: input `{dropdown}` is `{}`; {advice}", suite.file, clip(&option, 80));
        };
        self.ticked.insert(option, members.clone());
        Ok(())
    }
}

fn added_arguments(typed: &str) -> Result<Vec<String>> {
    let words = arguments::split(typed).map_err(|error| anyhow!("input `{ARGS}`: {error}"))?;
    if secrets::hide_in_words(&words) != words {
        bail!(
            "input `{ARGS}` holds a secret, which GitHub would show; list it under container.secrets and write $NAME"
        );
    }
    Ok(words)
}

/// Gives the cells the arguments and the runner that their run was asked for.
pub fn apply_to_cells(suite: &Suite, run: &RunInfo, cells: &mut [CellSpec]) -> Result<()> {
    let optional = optional_inputs(suite);
    let given = |name: &str| run.inputs.get(name).filter(|_| optional.contains(&name));
    let words = given(ARGS).map(|typed| added_arguments(typed)).transpose()?;
    for cell in cells {
        if let Some(words) = &words {
            cell.settings.add_server_args(words).map_err(|error| anyhow!("input `{ARGS}`: {error}"))?;
            placeholders::fill_cell(cell)?;
        }
        if let Some(label) = given(RUNNER) {
            cell.settings.runner = RunsOn::label(label);
        }
    }
    Ok(())
}

fn checked(name: &str, value: String, options: &[String]) -> Result<String> {
    if let Some(refusal) = secret_input(name, &value) {
        bail!(refusal);
    }
    let shown = clip(&value, 80);
    if !options.is_empty() && !options.contains(&value) {
        bail!("input `{name}` is `{shown}`; expected one of {}", list(options, 20));
    }
    // A build fills these after the inputs.
    if value.len() > limits::INPUT_BYTES || ["{base}", "{image}"].iter().any(|later| value.contains(later)) {
        bail!(
            "input `{name}` is `{shown}`; expected up to {} bytes, with no {{base}} or {{image}}",
            limits::INPUT_BYTES
        );
    }
    Ok(value)
}

/// The value of each of the suite's own inputs.
pub fn input_values(suite: &Suite, run: &RunInfo) -> Values {
    suite
        .inputs
        .iter()
        .map(|(name, input)| (name.clone(), run.inputs.get(name).unwrap_or(&input.default).clone()))
        .collect()
}

/// For images' names, build arguments and plain jobs.
pub fn run_values(suite: &Suite, run: &RunInfo) -> Values {
    placeholders::of_run(run).into_iter().chain(input_values(suite, run)).collect()
}
