//! The list of commands in `--help`, grouped by what a person wants to do.

const GROUPS: [(&str, &[&str]); 6] = [
    ("Get started", &["demo", "init", "import", "check", "generate"]),
    ("Measure", &["doctor", "run", "report", "publish"]),
    ("Follow up a finding", &["status", "reproduce", "compare", "bisect", "explain", "accept", "exclude"]),
    ("Work with the history", &["diff", "history", "backtest"]),
    ("For your editor and shell", &["schema", "completions"]),
    ("What the workflows call", &["matrix", "build", "github", "notify"]),
];

/// clap lists all commands under one heading, so the list goes into the help's template.
pub fn with_groups(cli: clap::Command) -> clap::Command {
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        template += &format!("\n{heading}:\n");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            template += &format!("  {:13}{about}\n", command.get_name());
        }
    }
    cli.help_template(template + "\nOptions:\n{options}{after-help}")
}
