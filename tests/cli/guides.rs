//! Follows the docs as a reader would: saves their files, types their commands and follows their links.

use crate::support::*;
use std::path::{Path, PathBuf};
use wildmatch::WildMatch;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(Path::new(ROOT).join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    all.filter(|path| path.extension() == Some("md".as_ref())).chain([Path::new(ROOT).join("README.md")]).collect()
}

struct Step {
    command: String,
    /// `...` stands for any text.
    output: String,
}

/// The commands of `console` blocks, and `yaml` blocks that start with `# FILE` or `# Add to FILE`.
fn steps(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        if let Some(session) = block.strip_prefix("console") {
            for typed in session.split("\n$ ").skip(1) {
                let (command, output) = typed.split_once('\n').unwrap_or((typed, ""));
                steps.push(Step { command: command.into(), output: output.trim_end().into() });
            }
        } else if let Some((heading, text)) = block.strip_prefix("yaml\n# ").and_then(|rest| rest.split_once('\n')) {
            let command = format!("cat >> {} <<'END'\n{text}END", heading.trim_start_matches("Add to "));
            steps.push(Step { command, output: String::new() });
        }
    }
    steps
}

#[test]
fn every_command_prints_what_its_page_shows() {
    let mut followed = 0;
    for page in pages() {
        let steps = steps(&std::fs::read_to_string(&page).unwrap());
        let project = Project::new();
        project.write(".gitconfig", "[user]\nname = Reader\nemail = reader@example.com\n");
        let binary = env!("CARGO_BIN_EXE_benchgrid");
        let mut script = format!("set -e; git init -qb main; mkdir bin; ln -s '{binary}' bin; cp -r '{ROOT}/docs' .\n");
        for step in &steps {
            script += &format!("{{\n{}\n}} 2>&1\nprintf '\\0'\n", step.command);
        }
        let done = project.program("sh").args(["-c", &script]).output().unwrap();
        let printed = String::from_utf8(done.stdout).unwrap();
        assert!(done.status.success(), "{}:\n{printed}", page.display());
        for (step, printed) in steps.iter().zip(printed.split('\0')) {
            let is_shown = WildMatch::new(&step.output.replace("...", "*")).matches(printed.trim_end());
            assert!(is_shown, "{}:\n$ {}\n{printed}", page.display(), step.command);
            followed += 1;
        }
    }
    assert!(followed > 30, "only {followed} steps were found");
}

#[test]
fn every_link_leads_somewhere() {
    let link = regex::Regex::new(r"\]\(([^):#<]*)(?:#([^)]+))?\)").unwrap();
    for page in pages() {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            assert!(target.exists(), "{}: {}", page.display(), &found[0]);
            let Some(anchor) = found.get(2) else { continue };
            let text = std::fs::read_to_string(target).unwrap().to_lowercase();
            let mut anchors = text.lines().filter_map(|line| line.strip_prefix("##")).map(|heading| {
                heading.replace(|c: char| !c.is_alphanumeric() && !" -".contains(c), "").trim().replace(' ', "-")
            });
            assert!(anchors.any(|own| own == anchor.as_str()), "{}: {}", page.display(), &found[0]);
        }
    }
}
