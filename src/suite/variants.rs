//! Builds a variant from its merged levels.

use super::at::At;
use super::axes::SIZES;
use super::image::ImageSource;
use super::layer::Merged;
use super::model::Variant;
use super::raw::Model;
use super::resolved::{Client, Recipe, Server, Settings};
use super::scalars::Count;
use super::workloads::{self, ShapeDefaults};
use super::{RunsOn, Values, braced_names, fill_known};
use crate::series::axes::{BACKEND, HARDWARE};
use crate::series::{Named, Workload, metric};
use crate::text;
use anyhow::Result;
use std::cell::RefCell;
use std::collections::HashSet;
use std::mem::take;
use std::sync::Arc;

pub const DEFAULT_TIMEOUT_MINUTES: f64 = 180.0;

pub fn default_runner() -> RunsOn {
    RunsOn::label("self-hosted")
}

pub fn build(mut named: Named, model: &Model, mut merged: Merged, at: &At) -> Result<Variant> {
    at.key("suffix").id(&named.id())?;
    named.price = merged.price;
    let filler = Filler { axes: named.axes.clone(), axis_names: merged.axis_names, used: RefCell::default() };
    let defaults = ShapeDefaults {
        prompts: merged.prompts.unwrap_or(Count::Times(10)),
        warmups: merged.warmups.unwrap_or(Count::Times(2)),
        ratio: merged.ratio.unwrap_or(0.8),
    };
    let Some((raw_workloads, workloads_at)) = &merged.workloads else {
        return Err(
            at.error(format!("`{}` has no `workloads`; give them to the suite, its family or itself", named.id()))
        );
    };
    let mut shapes = workloads::expand(raw_workloads, workloads_at, defaults, |workload, at| {
        merged.with_workload(workload, at)?.map(|own| settings(model, own, &filler, at)).transpose()
    })?;
    filler.fill(shapes.iter_mut().flat_map(|shape| &mut shape.client_args), at)?;
    if let Some(name) = merged.limits.unknown_name(&shapes) {
        return Err(at
            .key("limits")
            .error(format!("found `{name}`; expected lengths such as 1024x8192, or a workload's name")));
    }
    let is_external = |shape: &workloads::Shape| matches!(shape.workload, Workload::External { .. });
    if !shapes.iter().any(is_external) {
        merged.check_threshold_names()?;
    }
    if merged.gates.accuracy.is_some() && shapes.iter().all(|shape| shape.evaluation.is_none()) {
        return Err(at.key("gates").error("has an accuracy gate but no workload with a `task`"));
    }
    if merged.path.is_none() && !shapes.iter().all(is_external) {
        return Err(at.error(format!("`{}` has no `path`; expected the model's hub id or folder", named.id())));
    }
    for shape in shapes.iter().filter(|shape| merged.limits.refuses(shape).is_none()) {
        let id = named.series(shape.workload.clone(), shape.load).shape_id();
        named.shapes.insert(id);
    }
    let (tags, paths, levels) = (take(&mut merged.tags), take(&mut merged.paths), take(&mut merged.levels));
    let (limits, thresholds) = (take(&mut merged.limits), take(&mut merged.thresholds));
    let settings = settings(model, merged, &filler, at)?;
    Ok(Variant {
        model_name: model.name.clone().unwrap_or(model.id.clone()),
        place: at.place(),
        idle_axes: filler.idle_axes(),
        named,
        tags,
        paths,
        levels,
        shapes,
        defaults,
        limits,
        thresholds,
        settings,
    })
}

/// Puts one combination's values in the place of the axes' placeholders.
struct Filler<'a> {
    axes: Values,
    /// Of the whole suite.
    axis_names: &'a [String],
    used: RefCell<HashSet<String>>,
}

impl Filler<'_> {
    fn fill<'t>(&self, texts: impl Iterator<Item = &'t mut String>, at: &At) -> Result<()> {
        for text in texts.filter(|text| !self.axis_names.is_empty() && text.contains('{')) {
            for name in braced_names(text).filter(|name| self.axis_names.iter().any(|axis| axis == name)) {
                if !self.axes.contains_key(name) {
                    return Err(at.error(format!("its settings hold `{{{name}}}`, but its `matrix` has no `{name}`")));
                }
                self.used.borrow_mut().insert(name.into());
            }
            *text = fill_known(text, |name| self.axes.get(name).filter(|_| !SIZES.contains(&name)).cloned());
        }
        Ok(())
    }

    fn image(&self, merged: &mut Merged) -> Result<Option<Arc<ImageSource>>> {
        // The suite's own `image` may hold only the rules that all of its images share.
        let is_named = |(image, at): &(ImageSource, At)| at.path != "image" || *image != ImageSource::default();
        let Some((image, at)) = merged.image.take().filter(is_named) else { return Ok(None) };
        if !self.axis_names.is_empty() {
            self.fill([&mut serde_json::to_string(&image)?].into_iter(), &at)?;
        }
        Ok(Some(Arc::new(image.complete(&self.axes, &at)?)))
    }

    fn idle_axes(&self) -> Vec<String> {
        let is_setting = |name: &str| SIZES.contains(&name) || name == HARDWARE || name == BACKEND;
        self.axes.keys().filter(|name| !is_setting(name) && !self.used.borrow().contains(*name)).cloned().collect()
    }
}

fn settings(model: &Model, mut merged: Merged, filler: &Filler, at: &At) -> Result<Settings> {
    filler.fill(merged.texts_mut(), at)?;
    let image = filler.image(&mut merged)?;
    let path = merged.path.clone().unwrap_or(model.id.clone());
    let server_args = server_args(&merged, at)?;
    let (tp, derived_gpus) = parallelism(&server_args);
    let tp = merged.tp.unwrap_or(tp);
    let port = merged.server.port.map(u16::from).or(merged.usual_port).unwrap_or(8000);
    let any_port = takes_any_port(&merged, port);
    let recipe = Recipe {
        server: Server {
            command: merged.server.command,
            port,
            any_port,
            shares_gpus: merged.server.exclusive == Some(false),
            profile_args: merged.server.profile_args.map(|words| words.to_vec()).unwrap_or_default(),
            health: merged.server.health.unwrap_or("/health".into()),
            ready_minutes: merged.server.ready_minutes.map_or(60.0, |minutes| minutes.0),
            shared: merged.server.shared.unwrap_or(false),
        },
        client: Client {
            command: merged.client.command,
            result: merged.client.result,
            timeout_minutes: merged.client.timeout_minutes.map(|minutes| minutes.0),
        },
        env: merged.env,
        inputs: Default::default(),
        gates: merged.gates,
        container: merged.container,
    };
    Ok(Settings {
        path,
        runner: merged.runner.unwrap_or_else(default_runner),
        timeout_minutes: merged.timeout_minutes.unwrap_or(DEFAULT_TIMEOUT_MINUTES),
        server_args,
        client_args: merged.client_args,
        tp,
        gpus: Some(merged.gpus.unwrap_or(derived_gpus.max(tp))).filter(|gpus| *gpus > 0),
        decode_gpus: merged.decode_gpus,
        repeats: merged.repeats.unwrap_or(1),
        recipe: Arc::new(recipe),
        image,
    })
}

/// Whether the server and the client learn the port from their placeholders alone.
fn takes_any_port(merged: &Merged, usual: u16) -> bool {
    let (Some(server), Some(client), None) = (&merged.server.command, &merged.client.command, merged.server.port)
    else {
        return false;
    };
    let workloads = merged.workloads.iter().flat_map(|(workloads, _)| *workloads);
    let of_workloads = workloads.flat_map(|workload| &workload.client_args).flat_map(|words| words.0.iter().flatten());
    let arguments = merged.args.iter().chain(&merged.client_args).chain(of_workloads);
    let sets_port = |word: &String| matches!(flag_name(word).as_deref(), Some("port" | "server-port" | "base-url"));
    let address = format!(":{usual}");
    let mut texts = arguments.clone().chain(merged.env.values()).chain(server.words()).chain(client.words());
    [server, client].iter().all(|command| command.uses("port") || command.uses("url"))
        && !arguments.clone().any(sets_port)
        && !texts.any(|text| text.contains(&address))
}

fn server_args(merged: &Merged, at: &At) -> Result<Vec<String>> {
    let has_placeholder = merged.args.iter().any(|word| word.contains("{tp}"));
    let flag_in_args = option_value(&merged.args, TENSOR);
    match merged.tp {
        Some(tp) if has_placeholder => {
            Ok(merged.args.iter().map(|word| word.replace("{tp}", &tp.to_string())).collect())
        }
        Some(tp) if flag_in_args.is_some_and(|other| other != tp) => Err(at
            .key("tp")
            .error(format!("is {tp}, but the arguments say otherwise: {}", text::join_words(&merged.args)))),
        Some(tp) if flag_in_args.is_none() => {
            let flag = merged.server.tp_flag.clone().unwrap_or("--tensor-parallel-size".into());
            Ok([flag, tp.to_string()].into_iter().chain(merged.args.clone()).collect())
        }
        None if has_placeholder => Err(at.error("the arguments hold `{tp}`, but no `tp` is set")),
        _ => Ok(merged.args.clone()),
    }
}

const TENSOR: &[&str] = &["tensor-parallel-size", "tp-size", "tp"];

fn flag_name(word: &str) -> Option<String> {
    word.starts_with('-').then(|| word.trim_start_matches('-').split('=').next().unwrap_or_default().replace('_', "-"))
}

/// Whether this argument sets the tensor-parallel size, in any engine's spelling.
pub fn is_tensor_flag(word: &str) -> bool {
    flag_name(word).is_some_and(|name| TENSOR.contains(&name.as_str()))
}

/// The last value given to any of these flags, as `--flag 8` or `--flag=8`.
fn option_value(args: &[String], flags: &[&str]) -> Option<u32> {
    let index = args.iter().rposition(|word| flag_name(word).is_some_and(|name| flags.contains(&name.as_str())))?;
    let value = args[index].split_once('=').map(|(_, value)| value).or(args.get(index + 1).map(String::as_str))?;
    value.parse().ok().filter(|size| *size > 0)
}

/// The tensor-parallel size and the GPU count that the arguments imply.
pub fn parallelism(args: &[String]) -> (u32, u32) {
    let size = |flags| option_value(args, flags).unwrap_or(1);
    let dp_attention = args.iter().any(|word| flag_name(word).as_deref() == Some("enable-dp-attention"));
    let stages = size(&["pipeline-parallel-size", "pp-size", "pp"])
        .saturating_mul(size(&["prefill-context-parallel-size", "pcp"]));
    (
        size(TENSOR),
        metric::gpu_count(size(TENSOR), size(&["data-parallel-size", "dp-size", "dp"]), stages, dp_attention),
    )
}
