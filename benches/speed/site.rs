//! What a night costs on a git remote, at 100 nights of history and at 1,000.

use crate::measure::{BENCHGRID, benchgrid, compare, run};
use crate::{Bench, simulate};
use anyhow::{Result, ensure};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const FLAT: f64 = 1.2;
const PLACES: [(&str, u32); 2] = [("long", 1000), ("short", 100)];
const MODELS: u32 = 30;

fn bytes_under(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
}

fn git(folder: &Path, line: &str) -> Result<()> {
    let words = format!("git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 {line}");
    run(folder, &words.split(' ').collect::<Vec<_>>()).map(drop)
}

impl Bench {
    /// Plans and reports one night into `out`. One cell has lately lost half of its speed, if `is_slow`.
    fn report_night(&mut self, folder: &Path, night: u32, planning: &str, out: &str, is_slow: bool) -> Result<()> {
        simulate::small_results(&folder.join("results"), MODELS + 1, &mut self.random)?;
        if is_slow {
            simulate::slow_result(&folder.join("results"), &mut self.random)?;
        }
        let time = simulate::night_time(night).to_rfc3339();
        let identity = format!("--now {time} --run-id {night} --commit {night:040x}");
        run(folder, &benchgrid(&format!("matrix {planning} --event schedule --shard --plan {out}.json {identity}")))?;
        run(folder, &benchgrid(&format!("report results --plan {out}.json --out {out}"))).map(drop)
    }

    /// Grows a site night by night, less one night that is left for later, and pushes it.
    fn grow_site(&mut self, place: &str, nights: u32) -> Result<()> {
        let folder = self.folder.join(place);
        for night in (1..=nights + 1).filter(|night| *night != nights - 2) {
            self.report_night(&folder, night, "../suite.yaml", "last", night + 4 > nights)?;
            run(&folder, &benchgrid("publish last --site pages/benchmark-dashboard"))?;
        }
        self.report_night(&folder, nights - 2, "../suite.yaml", "late", true)?;
        self.report_night(&folder, nights + 1, "../suite.yaml --attempt 2", "again", true)?;
        self.report_night(&folder, nights + 2, "../more/suite.yaml", "more", true)?;
        self.report_night(&folder, nights + 2, "../suite.yaml", "next", true)?;
        git(&folder, "init --quiet --bare remote.git")?;
        for line in [
            "init --quiet",
            "add .",
            "commit --quiet -m site",
            "push --quiet ../remote.git HEAD:refs/heads/gh-pages HEAD:refs/heads/start",
        ] {
            git(&folder.join("pages"), line)?;
        }
        Ok(())
    }

    pub fn site(&mut self) -> Result<()> {
        fs::create_dir_all(self.folder.join("more"))?;
        fs::write(self.folder.join("suite.yaml"), simulate::suite(MODELS))?;
        fs::write(self.folder.join("more/suite.yaml"), simulate::suite(MODELS + 1))?;
        for (place, nights) in PLACES {
            self.grow_site(place, nights)?;
        }
        let [long, short] =
            PLACES.map(|(place, _)| bytes_under(&self.folder.join(place).join("pages/benchmark-dashboard")) as f64);
        let each = (long - short) / (900.0 * f64::from(MODELS) * 10.0);
        let five_years = [("GB in five years of 1,000 cells", each * 1826.0 / 1e6, 1.0)];
        self.row("a site's size", format!("{:.0} MB, {each:.0} bytes for a cell's night", long / 1e6), "", &five_years);
        for (work, line) in [
            ("report", "report AT/results --plan AT/next.json --out AT/out"),
            ("status", "status"),
            ("diff", "diff 10 NIGHT --suite suite --out AT/diff"),
            ("publish", "publish AT/next"),
            ("publish of a run three nights late", "publish AT/late"),
            ("publish of a repeated run", "publish AT/again"),
            ("publish with a new model", "publish AT/more"),
            ("accept", "accept all --suite suite --reason why"),
            ("exclude", "exclude NIGHT --suite suite --reason why"),
        ] {
            self.on_remote(work, line)?;
        }
        Ok(())
    }

    fn on_remote(&mut self, work: &str, line: &str) -> Result<()> {
        let folder = self.folder.clone();
        let packs = self.folder.join("packs");
        let lines = PLACES.map(|(at, nights)| {
            format!("{line} --remote AT/remote.git").replace("AT", at).replace("NIGHT", &nights.to_string())
        });
        let reset =
            |index: usize| git(&folder.join(PLACES[index].0), "-C remote.git update-ref refs/heads/gh-pages start");
        let [long, short] = compare(&folder, 7, [&benchgrid(&lines[0]), &benchgrid(&lines[1])], reset)?;
        let mut fetched = [0.0; 2];
        for (index, line) in lines.iter().enumerate() {
            reset(index)?;
            fs::write(&packs, "")?;
            run(&folder, &[vec!["env", &format!("GIT_TRACE_PACKFILE={}", packs.display())], benchgrid(line)].concat())?;
            fetched[index] = fs::metadata(&packs)?.len() as f64;
        }
        let ratios = [
            ("time", long.milliseconds / short.milliseconds, FLAT),
            ("memory", long.mebibytes / short.mebibytes, FLAT),
            ("bytes", fetched[0] / fetched[1], FLAT),
        ];
        let [long, short] =
            [(long, fetched[0]), (short, fetched[1])].map(|(cost, bytes)| format!("{cost}, {:.0} KB", bytes / 1000.0));
        self.row(&format!("{work}, on a remote of 1,000 nights against 100"), long, short, &ratios);
        Ok(())
    }

    pub fn publishers(&mut self) -> Result<()> {
        const PUBLISHERS: u32 = 100;
        let folder = self.folder.clone();
        let mut all = Vec::new();
        fs::write(folder.join("suite.yaml"), simulate::suite(1))?;
        git(&folder, "init --quiet --bare remote.git")?;
        for night in 1..=PUBLISHERS {
            self.report_night(&folder, night, "suite.yaml", &format!("r{night}"), false)?;
        }
        let started = Instant::now();
        for night in 1..=PUBLISHERS {
            let mut publish = Command::new(BENCHGRID);
            publish.args(["publish", &format!("r{night}"), "--remote", "remote.git"]).current_dir(&folder);
            // Each is on a machine of its own, as far as it can tell.
            all.push(publish.env("BENCHGRID_LOCKS", format!("locks{night}")).stderr(Stdio::null()).spawn()?);
        }
        for mut publisher in all {
            ensure!(publisher.wait()?.success(), "a publisher failed");
        }
        let seconds = started.elapsed().as_secs();
        let export = Command::new(BENCHGRID)
            .args(["history", "export", "--remote", "remote.git"])
            .current_dir(&folder)
            .output()?;
        let lost = f64::from(PUBLISHERS * 10 + 1) - export.stdout.iter().filter(|byte| **byte == b'\n').count() as f64;
        self.row("100 publishers at once", format!("{seconds} s"), "", &[("results lost", lost, 0.0)]);
        Ok(())
    }
}
