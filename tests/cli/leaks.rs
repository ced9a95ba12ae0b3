//! Plants secrets and private paths wherever they can come from, and looks for them wherever they could go.

use crate::privacy::all_text;
use crate::stand_ins::*;
use crate::support::*;
use serde_json::json;

/// What was planted in one project.
struct Planter {
    random: fastrand::Rng,
    secrets: Vec<String>,
    private_names: Vec<String>,
}

impl Planter {
    fn word(&mut self) -> String {
        (0..self.random.usize(12..30)).map(|_| self.random.alphanumeric()).collect()
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    /// It may have characters that JSON, an address or Markdown would escape, around a core that none changes.
    fn secret(&mut self) -> String {
        let core = self.word();
        self.secrets.push(core.clone());
        format!("{}{core}{}", self.pick(&["", "sk-", "a_b+"]), self.pick(&["", "==", "_x", ".7"]))
    }

    fn path(&mut self) -> String {
        let name = self.word();
        self.private_names.push(name.clone());
        format!("{}/{name}/{}", self.pick(&["/home", "/mnt/teams", "./local"]), self.pick(&["a", "b.jsonl"]))
    }

    fn argument(&mut self) -> String {
        let form = self.pick(&["--api-key SECRET", "--hf-token=SECRET", "--source https://me:SECRET@example.com/a"]);
        form.replace("SECRET", &self.secret())
    }
}

fn planted_project(planter: &mut Planter) -> Project {
    let suite = json!({
        "env": {planter.pick(&["VLLM_API_KEY", "DB_PASSWORD"]): planter.secret(), "CACHE": planter.path()},
        "container": {"secrets": ["LISTED"]},
        "workflow": {"jobs": {"run": {"env": {"MIRROR": "${{ secrets.MIRROR }}"}}}},
        "inputs": {"wheel": {"default": planter.path()}},
        "gates": {"show": {"key": "api_key", "said": "said"}},
        "models": [
            {"id": "passes", "path": planter.path(), "client": {"command": ["./client", "{result_file}"]},
                "client_args": format!("{} --licence $LISTED --data {}", planter.argument(), planter.path())},
            {"id": "dies", "path": "org/m", "server": {"command": ["./server", "{port}"]}, "args": planter.argument()},
            {"id": "absent", "path": "org/m", "server": {"command": [planter.path(), "{port}"]}},
            {"id": "busy", "path": "org/m", "server": {"command": ["./server", "{port}"]}, "gpus": 99},
        ],
    });
    let mut project = project_with(&serde_yaml::to_string(&suite).unwrap());
    nvidia(&project, &[0]);
    for name in ["LISTED", "MIRROR", planter.pick(&["HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "DEPLOY_KEY"])] {
        project.set(name, planter.secret());
    }
    project.set("HTTPS_PROXY", format!("http://me:{}@127.0.0.1:1", planter.secret()));
    let tell_all = format!(
        "printf '%s\\n' \"$@\"; env; env | cut -d= -f2-; echo 'Authorization: Bearer {}'; echo no file {}",
        planter.secret(),
        planter.path()
    );
    let own = json!({"num_prompts": 10, "completed": 10, "api_key": planter.secret(), "said": "$LISTED $MIRROR",
        "docker_image": planter.path(), "model_id": format!("{}/m", planter.path()), "notes": planter.path()});
    project.script("server", &format!("{tell_all}; exit 1"));
    project.script("client", &format!("{tell_all}; env > $1.env; cat > $1 <<END\n{}\nEND", with(result(100.0), own)));
    project
}

#[test]
fn no_secret_reaches_any_output_and_no_path_the_site() {
    for seed in 0..6 {
        let mut planter =
            Planter { random: fastrand::Rng::with_seed(seed), secrets: Vec::new(), private_names: Vec::new() };
        let mut project = planted_project(&mut planter);
        project.write("o/outputs", "");
        project.set("GITHUB_OUTPUT", "o/outputs");
        project.set("GITHUB_STEP_SUMMARY", "o/step-summary");
        let mut printed = String::new();
        for (status, command) in [
            (2, "check s.yaml"),
            (2, "matrix s.yaml --with-env --plan o/matrix-plan.json"),
            (0, "run s.yaml --dry-run"),
            (1, "run s.yaml --filter 8-8-1- --out o/run"),
            (0, "publish o/run/report --site site"),
            (0, "report o/run/passes-8-8-1-0.8/output --atom-report --action-list --out o/plain"),
            (0, "publish o/plain --site site"),
            (0, "history export --all-cells --site site"),
        ] {
            let output = project.exits(status, command);
            printed += &(output.out + &output.err);
        }
        let statuses = column(&project.json("o/run/report/report.json")["cells"], "status");
        assert_eq!(statuses, ["passed", "failed", "failed", "failed"], "seed {seed}");
        let site = all_text(&project, "site");
        let everything = [printed, all_text(&project, "o"), site.clone()].concat();
        for secret in &planter.secrets {
            let leak = everything.lines().find(|line| line.contains(secret));
            assert_eq!(leak, None, "seed {seed}");
        }
        for name in &planter.private_names {
            assert!(!site.contains(name), "seed {seed}: {name} is in {site}");
        }
        assert!(planter.private_names.iter().any(|name| everything.contains(name)), "the report does tell of paths");
    }
}
