use crate::support::*;
use serde_json::{Value, json};

fn workflow(project: &Project, name: &str) -> Value {
    serde_yaml::from_str(&project.read(&format!(".github/workflows/{name}.yml"))).unwrap()
}

fn input_names(workflow: &Value) -> Vec<String> {
    workflow["on"]["workflow_dispatch"]["inputs"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn the_committed_workflows_are_current() {
    let project = Project::new();
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    project.copy(root.join("benchmark").to_str().unwrap(), "benchmark");
    project.copy(root.join(".github").to_str().unwrap(), ".github");
    let suites: Vec<_> = project
        .tree("benchmark")
        .into_keys()
        .filter(|name| name.ends_with(".yaml") && !name.contains('/'))
        .map(|name| format!("benchmark/{name}"))
        .collect();
    project.ok("generate benchmark/sglang.yaml --check");
    project.ok(&format!("generate {}", suites.join(" ")));
    assert!(!project.path(".github/workflows/omni.yml").exists());
    assert_eq!(
        workflow(&project, "sglang")["on"]["schedule"],
        json!([{"cron": "0 15 * * 1,3"}, {"cron": "0 15 * * 2,4"}, {"cron": "0 15 * * 5"}])
    );
    for name in project.tree(".github/workflows").keys() {
        for (id, job) in workflow(&project, name.trim_end_matches(".yml"))["jobs"].as_object().unwrap() {
            let is_generated = !["ci.yml", "binaries.yml"].contains(&name.as_str());
            assert!(!is_generated || job["uses"].is_string() || !job["timeout-minutes"].is_null(), "{name}: {id}");
            for step in job["steps"].as_array().into_iter().flatten() {
                lacks(&step["run"], &["${{"]);
                assert!(!is_generated || step["name"].is_string(), "{name}: {step}");
            }
            assert!(id != "plan" || !job.to_string().contains("secrets."));
        }
    }
}

#[test]
fn drift_fails_with_a_diff_or_warns() {
    let project = Project::new();
    project.ok("generate s.yaml");
    project.write("s.yaml", format!("{SUITE}  - {{ id: new, path: x }}\n"));
    let output = project.exits(1, "generate s.yaml --check");
    has(output.out + &output.err, &["+      new: {", "run `benchgrid generate s.yaml`"]);
    has(project.ok("generate s.yaml --warn").err, &["warning", "out of date"]);
    project.write(".github/workflows/s.yml", "name: mine");
    has(project.refuses("generate s.yaml"), &["not written by benchgrid"]);
}

#[test]
fn every_checkbox_has_a_valid_name_that_matrix_knows() {
    let project = Project::with_suite(&format!(
        "{SUITE}  - {{ id: glm-4.5, path: x }}\n  - {{ id: glm-4_5, path: y }}\n  - {{ id: 7b, path: z }}\n  - {{ id: models, path: w }}"
    ));
    project.ok("generate s.yaml");
    let names = input_names(&workflow(&project, "s"));
    assert_eq!(names[3..7], ["glm-4_5_", "glm-4_5", "_7b", "models_"]);
    for (name, model) in names[3..].iter().zip(["glm-4.5", "glm-4_5", "7b", "models"]) {
        assert_eq!(column(&project.plan(&format!("s.yaml --input {name}=true"))["cells"], "model"), [model]);
    }
}

#[test]
fn past_25_inputs_dropdowns_offer_every_model_by_its_name() {
    let models: String = (0..97)
        .map(|index| format!("  - {{ id: m{index}, name: 'Model {index}, FP8', path: x, family: made-up }}\n"))
        .collect();
    let schedule = "schedule: { at: '02:30', timezone: Europe/Berlin, groups: { G: { days: sun, models: m1* } } }";
    let project = Project::with_suite(&format!("{SUITE}{models}families: {{ made-up: {{}} }}\n{schedule}"));
    project.ok("generate s.yaml");
    let form = workflow(&project, "s");
    assert_eq!(input_names(&form)[6..], ["model_7", "model_8", "models", "param_lists", "publish_to_dashboard"]);
    assert_eq!(form["on"]["schedule"], json!([{"cron": "30 2 * * 0", "timezone": "Europe/Berlin"}]));
    let options = form["on"]["workflow_dispatch"]["inputs"]["model_1"]["options"].as_array().unwrap();
    assert_eq!(options[..6], ["none", "Group G", "a", "b", "c", "Model 0, FP8"]);
    assert_eq!(options.len(), 102);
    lacks(&form, &["made-up"]);
    let plan = project.plan("s.yaml --input 'model_2=Model 96, FP8' --input model_3=none --input model_8=b");
    assert_eq!(column(&plan["cells"], "model"), ["b", "m96"]);
    assert_eq!(project.plan("s.yaml --input 'model_1=Group G'")["cells"].as_array().unwrap().len(), 11);
    has(project.refuses("matrix s.yaml --input 'model_1=Model 96 FP8'"), &["did you mean `Model 96, FP8`"]);
}

#[test]
fn the_suites_text_stays_text_and_its_steps_are_kept() {
    let steps = r#"workflow:
  actions: { checkout: mirror/checkout@abc }
  steps:
    before_job: [{ run: "echo one\necho two\n", env: { KEY: "${{ secrets.KEY }}" } }]"#;
    let project = Project::with_suite(&format!(
        "{SUITE}  - {{ id: on, path: x, name: \"it's \\\"${{{{ secrets.X }}}}\\\": #\\nno\" }}\n{steps}"
    ));
    project.ok("generate s.yaml");
    assert_eq!(
        workflow(&project, "s")["on"]["workflow_dispatch"]["inputs"]["on"]["description"],
        "it's \"$ {{ secrets.X }}\": #\nno"
    );
    let jobs = workflow(&project, "s-jobs");
    let steps = &jobs["jobs"]["job"]["steps"];
    assert_eq!([&steps[0]["uses"], &steps[5]["run"]], ["mirror/checkout@abc", "echo one\necho two\n"]);
    assert_eq!(workflow(&project, "s")["jobs"]["run"]["secrets"], json!({"KEY": "${{ secrets.KEY }}"}));
    project.write("s.yaml", project.read("s.yaml").replace("echo two", "${{ inputs.x }}"));
    has(project.refuses("generate s.yaml"), &["pass the value through `env`"]);
}

#[test]
fn six_suites_give_fourteen_files_with_one_job_for_all_deadlines() {
    let project = Project::new();
    for number in 0..6 {
        let schedule = "schedule: { at: '23:00', timezone: Asia/Shanghai, repository: o/r }";
        project.write(&format!("s{number}.yaml"), format!("{SUITE}{schedule}\nworkflow: {{ deadline_hours: 10 }}"));
        project.ok(&format!("generate s{number}.yaml"));
    }
    assert_eq!(project.tree(".github/workflows").len(), 14);
    let decisions = workflow(&project, "benchgrid-decisions");
    assert_eq!(column(&decisions["on"]["schedule"], "cron"), ["30 1 * * *", "43 */5 * * *"]);
    assert_eq!(decisions["jobs"]["deadline"]["if"], "github.repository == 'o/r'");
    has(&decisions["jobs"]["deadline"], &["--workflow s0.yml --hours 10", "--workflow s5.yml"]);
}
