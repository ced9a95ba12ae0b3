//! Flags, exit statuses and printing: one short file for each command.

mod accept;
mod backtest;
mod check;
mod demo;
mod diff;
mod doctor;
mod ending;
mod exclude;
mod experiment;
mod explain;
mod generate;
mod github;
mod help;
mod history;
mod matrix;
mod notify;
mod progress;
mod publish;
mod report;
mod reproduce;
mod run;
mod sampling;
mod say;
mod site_flags;
mod start;
mod status;
mod trigger_flags;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use ending::Ending;
use std::process::ExitCode;

/// Plan, run and judge LLM serving benchmarks on GitHub Actions, from one short suite file.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  benchgrid demo --out demo          see a report and a dashboard, from simulated data
  benchgrid init                     write a starter suite
  benchgrid check benchmark/*.yaml   see what each trigger would run

Exit status: 0 done; 1 a gate tripped; 2 bad input, or the work could not be done."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(start::Init),
    Import(start::Import),
    Check(check::Args),
    Generate(generate::Args),
    Matrix(matrix::Args),
    Doctor(doctor::Args),
    Build(run::Build),
    Run(run::Args),
    Compare(experiment::Compare),
    Bisect(experiment::Bisect),
    Explain(explain::Args),
    Report(report::Args),
    Publish(publish::Args),
    Status(status::Args),
    Diff(diff::Args),
    Reproduce(reproduce::Args),
    Notify(notify::Args),
    Accept(accept::Args),
    Exclude(exclude::Args),
    /// Bring history in, take it out, redact it, or rebuild a site from it
    #[command(subcommand)]
    History(history::Command),
    Backtest(backtest::Args),
    /// Work with artifacts, comments, issues and Pages through GitHub's API
    #[command(subcommand)]
    Github(github::Command),
    Demo(demo::Args),
    /// Print the JSON Schema of a suite file, for editors
    #[command(after_help = "Example:\n  benchgrid schema > benchmark/suite.schema.json")]
    Schema,
    /// Ends what `run` started, if it is killed
    #[command(hide = true)]
    Guard,
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  benchgrid completions bash > ~/.local/share/bash-completion/completions/benchgrid"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

fn dispatch(command: Command) -> Result<Ending> {
    match command {
        Command::Generate(args) => return generate::run(&args),
        Command::Doctor(args) => return doctor::run(&args),
        Command::Run(args) => return run::run(&args),
        Command::Compare(args) => return experiment::compare(&args),
        Command::Bisect(args) => return experiment::bisect(&args),
        Command::Report(args) => return report::run(&args),
        Command::Status(args) => return status::run(&args),
        Command::Diff(args) => return diff::run(&args),
        Command::Reproduce(args) => return reproduce::run(&args),
        Command::Init(args) => start::init(&args),
        Command::Import(args) => start::import(&args),
        Command::Check(args) => check::run(&args),
        Command::Matrix(args) => matrix::run(&args),
        Command::Build(args) => run::build(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Publish(args) => publish::run(&args),
        Command::Notify(args) => notify::run(&args),
        Command::Accept(args) => accept::run(&args),
        Command::Exclude(args) => exclude::run(&args),
        Command::History(command) => history::run(&command),
        Command::Backtest(args) => backtest::run(&args),
        Command::Github(command) => github::run(&command),
        Command::Demo(args) => demo::run(&args),
        Command::Guard => {
            crate::launch::run_guard();
            Ok(())
        }
        Command::Schema => say::data(&crate::import::starter::schema()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "benchgrid", &mut script);
            say::data(&String::from_utf8_lossy(&script))
        }
    }
    .map(|()| Ending::Done)
}

/// Runs the command line of the current process.
pub fn main() -> ExitCode {
    // Each thread may hold one file's worth of memory.
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(crate::util::limits::THREADS);
    _ = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global();
    let matches = help::with_groups(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match dispatch(cli.command) {
        Ok(Ending::Done) => ExitCode::SUCCESS,
        Ok(Ending::GateTripped) => ExitCode::from(1),
        Err(_) if say::is_closed_pipe() => ExitCode::SUCCESS,
        Err(error) => {
            say::error(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}
