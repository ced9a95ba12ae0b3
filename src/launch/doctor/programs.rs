//! Whether the servers, the clients and the plain jobs' commands are installed where they will run.

use super::Check;
use crate::launch::{Engine, Launcher, filled_env};
use crate::spec::Env;
use crate::util::machine::capture;
use indexmap::IndexMap;
use std::rc::Rc;
use std::time::Duration;

/// Finds a program, and the Python package that it is to run, without the minute that importing one can take.
const PROBE: &str = r#"command -v "$1" && { [ -z "$2" ] || "$1" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))' "$2"; }"#;

struct Wanted {
    topic: &'static str,
    engine: Option<Rc<Engine>>,
    env: Env,
    is_here: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct Name {
    program: String,
    /// Empty for a program that runs no Python module.
    package: String,
    image: Option<String>,
}

fn name(words: &[String], image: Option<String>) -> Name {
    let package = match words {
        [program, flag, module, ..] if flag == "-m" && program.contains("python") => module.split('.').next(),
        _ => None,
    };
    Name { program: words.first().cloned().unwrap_or_default(), package: package.unwrap_or_default().into(), image }
}

pub fn examine(launcher: &Launcher) -> Vec<Check> {
    let mut checks = Vec::new();
    let mut wanted = IndexMap::new();
    for job in &launcher.plan.jobs {
        if let Err(error) = launcher.dry_run(job).and_then(|_| launcher.check_variables_of_settings(job)) {
            checks.push(Check::lacking(
                "command",
                format!("{error:#}"),
                "correct the suite, or this machine's variables",
            ));
            break;
        }
        for command in &job.commands {
            wanted.entry(name(command, None)).or_insert(Wanted {
                topic: "command",
                engine: None,
                env: filled_env(&job.env),
                is_here: true,
            });
        }
    }
    for request in launcher.plan.cells.iter().filter_map(|cell| launcher.requests(cell).pop()) {
        let Ok(deployment) = launcher.deployment(request.cell) else { continue };
        let Ok(client) = launcher.client_of(request.cell) else { continue };
        let mut programs = Vec::new();
        for placement in &deployment.placements {
            programs.push((
                "server",
                deployment.layout.role(&placement.position),
                placement.node.is_here(),
                launcher.server(&request, &deployment, placement),
            ));
        }
        programs.push((
            "client",
            client,
            launcher.client_node(request.cell, &deployment).is_here(),
            launcher.client(&request, &deployment),
        ));
        for (topic, process, is_here, program) in programs {
            let engine = launcher.engine(request.cell, process);
            let Ok(program) = program else { continue };
            let entry = wanted.entry(name(&program.words, engine.as_ref().map(|engine| engine.image.clone())));
            entry.or_insert(Wanted { topic, engine: engine.clone(), env: program.env, is_here }).is_here |= is_here;
        }
    }
    checks.extend(wanted.iter().map(|(name, wanted)| probe(name, wanted)));
    checks
}

fn probe(Name { program, package, .. }: &Name, Wanted { topic, engine, env, is_here }: &Wanted) -> Check {
    let shown = if package.is_empty() { program.clone() } else { format!("{program} with the package {package}") };
    if !is_here {
        return Check::doubtful(
            topic,
            format!("{shown} was not looked for, since it runs on Slurm's nodes"),
            "try one cell",
        );
    }
    let paths = env.iter().filter(|(name, _)| name.ends_with("PATH")).map(|(name, value)| format!("{name}={value}"));
    let mut words: Vec<String> = paths.chain(["sh", "-c", PROBE, "sh", program, package].map(String::from)).collect();
    words.insert(0, "env".into());
    let (command, place) = match engine {
        None => (words, "on this machine"),
        Some(engine) if engine.image_id().is_some() => (engine.probe(words), "in the image"),
        Some(engine) => {
            let found = format!("{shown} was not looked for, since the image is not on this machine");
            return Check::doubtful(topic, found, format!("`{} pull {}`, and ask again", engine.program, engine.image));
        }
    };
    match capture(&command, Duration::from_secs(30)) {
        Some(_) => Check::ok(topic, format!("{shown} is {place}")),
        None => Check::lacking(topic, format!("{shown} is not {place}"), "install it, or correct the suite's command"),
    }
}
