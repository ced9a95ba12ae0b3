//! A site on a git branch. Nothing is ever forced: a writer that loses a race starts again from the new tip.

use crate::history::storage::{self, Branch, Folder, Git};
use anyhow::{Context, Result, bail};
use std::path::{Component, Path};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Each lost race means that another writer got through, so this many writers can start together.
const MOST_RACES: u32 = 1000;
/// A writer that keeps losing waits for up to this many times as long as a try takes.
const LONGEST_BACKOFF: u32 = 32;
/// A push that fails while the branch stands still is not a race.
const MOST_REFUSALS: u32 = 4;

/// A site on a branch of a git remote.
#[derive(Clone, Debug)]
pub struct Remote {
    url: String,
    branch: String,
    dir: String,
    login: Option<(String, String)>,
    /// Whether Pages is told to serve the files as they are.
    pub with_nojekyll: bool,
}

impl std::fmt::Display for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} of {}", self.branch, storage::without_credentials(&self.url))
    }
}

impl Remote {
    /// `url` may be an address, a path, or the name of a remote of the current repository.
    pub fn new(url: &str, branch: &str, dir: &str, login: Option<(String, String)>) -> Result<Self> {
        let stays_inside = |part: Component| {
            matches!(part, Component::CurDir)
                || matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"))
        };
        if !Path::new(dir).components().all(stays_inside) {
            bail!("--dir is `{dir}`; expected a folder inside the branch, such as benchmark-dashboard");
        }
        let url =
            if url.contains([':', '/']) { url.to_string() } else { storage::remote_url(url).unwrap_or(url.into()) };
        let url = Path::new(&url).canonicalize().map_or(url, |path| path.display().to_string());
        Ok(Self {
            url,
            branch: branch.strip_prefix("refs/heads/").unwrap_or(branch).into(),
            dir: dir.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/"),
            login,
            with_nojekyll: true,
        })
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    /// `None` only when the remote answers and has no such branch.
    fn tip(&self, git: &Git) -> Result<Option<String>> {
        let listing = git
            .with_retries(|| git.run(&["ls-remote", "--", &self.url, &self.reference()]))
            .with_context(|| format!("cannot read {self}"))?;
        Ok(listing
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .find(|(_, name)| *name == self.reference())
            .map(|(commit, _)| commit.into()))
    }

    fn connect(&self) -> Result<Rc<Git>> {
        let git = Git::init(&self.url, self.login.as_ref())?;
        if !git.output(&["check-ref-format", &self.reference()])?.status.success() {
            bail!("--branch is `{}`; expected a branch's name, such as gh-pages", self.branch);
        }
        Ok(Rc::new(git))
    }

    /// The site as the branch has it now. So far only the commit is fetched.
    fn at_tip(&self, git: &Rc<Git>) -> Result<Rc<Folder>> {
        let mut tip = self.tip(git)?;
        if tip.is_some() {
            git.fetch(&[&self.reference()], &["--depth=1", storage::NO_TREES_FILTER])
                .with_context(|| format!("cannot fetch {self}"))?;
            tip = Some(git.run(&["rev-parse", "FETCH_HEAD"])?);
        }
        let root = git.path().join("site");
        _ = std::fs::remove_dir_all(&root);
        crate::util::files::create_dir(&root)?;
        Ok(Rc::new(Folder { root, branch: Some(Branch::at(git.clone(), tip, &self.dir)) }))
    }

    pub fn open(&self) -> Result<Rc<Folder>> {
        self.at_tip(&self.connect()?)
    }

    /// Applies `change` to the branch's site and pushes. `change` is called again after each lost race.
    pub fn change<T>(&self, message: &str, mut change: impl FnMut(Rc<Folder>) -> Result<T>) -> Result<T> {
        let git = self.connect()?;
        for race in 1..=MOST_RACES {
            let started = Instant::now();
            let folder = self.at_tip(&git)?;
            let outcome = change(folder.clone())?;
            let branch = folder.branch.as_ref().context("no branch")?;
            // On a branch that was there before, it would switch off a Jekyll site.
            let markers: &[&str] = if self.with_nojekyll && branch.tip.is_none() { &[".nojekyll"] } else { &[] };
            let Some(commit) = branch.commit(&folder.root, markers, message)? else { return Ok(outcome) };
            if self.push(&git, &commit, branch.tip.as_ref())? {
                return Ok(outcome);
            }
            let longest = started.elapsed() * 2u32.saturating_pow(race).min(LONGEST_BACKOFF);
            std::thread::sleep(longest.min(Duration::from_secs(60)).mul_f64(fastrand::f64()));
        }
        bail!("lost the race to push to {self} {MOST_RACES} times; nothing was changed, so run the command again")
    }

    /// Returns false if another writer got there first.
    fn push(&self, git: &Git, commit: &str, tip: Option<&String>) -> Result<bool> {
        let mut complaint = String::new();
        for refusal in 0..MOST_REFUSALS {
            let output =
                git.output(&["push", "--quiet", "--", &self.url, &format!("{commit}:{}", self.reference())])?;
            if output.status.success() {
                return Ok(true);
            }
            complaint = git.complaint(&output);
            std::thread::sleep(Duration::from_millis(50 << (2 * refusal)));
            let new_tip = self.tip(git)?;
            if new_tip.as_ref() != tip {
                // The push may have arrived, and only its answer been lost.
                return Ok(new_tip.as_deref() == Some(commit));
            }
        }
        bail!("cannot push to {self}: {complaint}")
    }
}
