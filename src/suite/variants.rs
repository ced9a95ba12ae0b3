//! Builds a variant from its merged levels.

use super::at::At;
use super::axes::SIZES;
use super::layer::Merged;
use super::loaded::Variant;
use super::raw::Model;
use super::roles;
use super::scalars::{Count, Words};
use super::slurm::SlurmKeys;
use super::workloads::{self, ShapeDefaults};
use crate::series::axes::{BACKEND, HARDWARE, SERVERS};
use crate::series::{Named, Workload};
use crate::spec::parallelism::{self, DEFAULT_TP_FLAG, flag_name};
use crate::spec::{
    Client, ImageSource, Phase, Recipe, RunsOn, Server, Settings, Shape, Values, braced_names, fill_known,
};
use crate::util::text;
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
    filler.fill(shapes.iter_mut().flat_map(|shape| &mut shape.dataset), at)?;
    for dataset in shapes.iter().flat_map(|shape| &shape.dataset) {
        at.filled("dataset", dataset)?;
    }
    if let Some(name) = merged.limits.unknown_name(&shapes) {
        return Err(at
            .key("limits")
            .error(format!("found `{name}`; expected lengths such as 1024x8192, or a workload's name")));
    }
    let is_external = |shape: &Shape| matches!(shape.workload, Workload::External { .. });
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

/// The shape of a variant's `servers`, if it has any that tell.
pub fn shape_of(merged: &Merged, axes: &Values, at: &At) -> Result<Option<String>> {
    if merged.roles.is_empty() {
        return Ok(None);
    }
    let filler = Filler { axes: axes.clone(), axis_names: merged.axis_names, used: RefCell::default() };
    let mut merged = merged.clone();
    filler.fill(merged.texts_mut(), at)?;
    let roles = roles::resolve(&merged, merged.slurm.clone().map(SlurmKeys::resolve).as_ref())?;
    Ok(Some(roles::shape(&roles)).filter(|shape| !shape.is_empty()))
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
        let is_setting = |name: &str| SIZES.contains(&name) || [HARDWARE, BACKEND, SERVERS].contains(&name);
        self.axes.keys().filter(|name| !is_setting(name) && !self.used.borrow().contains(*name)).cloned().collect()
    }
}

fn settings(model: &Model, mut merged: Merged, filler: &Filler, at: &At) -> Result<Settings> {
    filler.fill(merged.texts_mut(), at)?;
    let image = filler.image(&mut merged)?;
    let mut path = merged.path.clone().unwrap_or(model.id.clone());
    let slurm = merged.slurm.take().map(SlurmKeys::resolve);
    let roles = roles::resolve(&merged, slurm.as_ref())?;
    let target = roles::target(&merged, &roles, at)?;
    // Each role has a size of its own.
    let server_args = if roles.is_empty() { server_args(&merged, at)? } else { merged.args.clone() };
    let derived = parallelism::of(&server_args);
    let tp = roles.iter().map(|role| role.tp).max().or(merged.tp).unwrap_or(derived.tp);
    let mut gpus = roles::gpus_of(roles.iter());
    if roles.is_empty() {
        gpus = Some(merged.gpus.unwrap_or(derived.gpus.max(tp))).filter(|gpus| *gpus > 0);
        crate::spec::nodes_for(gpus.unwrap_or(0), None, slurm.as_ref())
            .map_err(|error| at.error(format!("its server {error}")))?;
    }
    let mut runner = merged.runner.take().unwrap_or_else(default_runner);
    let sizes = Values::from([("tp".into(), tp.to_string()), ("gpus".into(), gpus.unwrap_or(0).to_string())]);
    for (key, text) in runner.names_mut().map(|name| ("runner", name)).chain([("path", &mut path)]) {
        *text = fill_known(text, |name| sizes.get(name).cloned());
        at.filled(key, text)?;
    }
    let gpus_in = |phase: Phase| roles::gpus_of(roles.iter().filter(|role| role.phase == Some(phase)));
    let (prefill_gpus, decode_gpus) = (gpus_in(Phase::Prefill), gpus_in(Phase::Decode).or(merged.decode_gpus));
    let on_slurm = |words: &Option<Words>| if slurm.is_some() { Words::of(words) } else { Vec::new() };
    let port = merged.server.port.map(u16::from).or(merged.usual_port).unwrap_or(8000);
    let any_port = takes_any_port(&merged, port);
    let recipe = Recipe {
        server: Server {
            command: merged.server.command,
            port,
            any_port,
            shares_gpus: merged.server.exclusive == Some(false),
            profile_args: Words::of(&merged.server.profile_args),
            spanning_args: on_slurm(&merged.server.spanning_args),
            follower_args: on_slurm(&merged.server.follower_args),
            health: merged.server.health.unwrap_or("/health".into()),
            ready_minutes: merged.server.ready_minutes.map_or(60.0, |minutes| minutes.0),
            shared: merged.server.shared.unwrap_or(!roles.is_empty()),
        },
        client: Client {
            command: merged.client.command,
            result: merged.client.result,
            target,
            timeout_minutes: merged.client.timeout_minutes.map(|minutes| minutes.0),
        },
        roles,
        slurm,
        env: merged.env,
        inputs: Default::default(),
        gates: merged.gates,
        container: merged.container,
    };
    Ok(Settings {
        path,
        runner,
        timeout_minutes: merged.timeout_minutes.unwrap_or(DEFAULT_TIMEOUT_MINUTES),
        server_args,
        client_args: merged.client_args,
        tp,
        gpus,
        prefill_gpus,
        decode_gpus,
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
    let flag_in_args = parallelism::tensor_size(&merged.args);
    match merged.tp {
        Some(tp) if has_placeholder => {
            Ok(merged.args.iter().map(|word| word.replace("{tp}", &tp.to_string())).collect())
        }
        Some(tp) if flag_in_args.is_some_and(|other| other != tp) => Err(at
            .key("tp")
            .error(format!("is {tp}, but the arguments say otherwise: {}", text::join_words(&merged.args)))),
        Some(tp) if flag_in_args.is_none() => {
            let flag = merged.server.tp_flag.clone().unwrap_or(DEFAULT_TP_FLAG.into());
            Ok([flag, tp.to_string()].into_iter().chain(merged.args.clone()).collect())
        }
        None if has_placeholder => Err(at.error("the arguments hold `{tp}`, but no `tp` is set")),
        _ => Ok(merged.args.clone()),
    }
}
