//! A site on a git branch. Nothing is ever forced: a writer that loses a race starts again from the new tip.

use super::git::{self, Git};
use anyhow::{Context, Result, bail};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

/// Each lost race means that another writer got through, so this many writers can start together.
const MOST_RACES: u32 = 100;
/// A push that fails while the branch stands still is not a race.
const MOST_REFUSALS: u32 = 4;
const LINK_MODE: &str = "120000";
const SUBMODULE_MODE: &str = "160000";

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
        write!(f, "{} of {}", self.branch, git::without_credentials(&self.url))
    }
}

/// A scratch copy of the branch's tip.
pub struct Checkout {
    git: Git,
    tip: Option<String>,
    pub site: PathBuf,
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
        let url = if url.contains([':', '/']) { url.to_string() } else { git::remote_url(url).unwrap_or(url.into()) };
        let url = Path::new(&url).canonicalize().map_or(url, |path| path.display().to_string());
        Ok(Self {
            url,
            branch: branch.strip_prefix("refs/heads/").unwrap_or(branch).into(),
            dir: if dir.is_empty() { "." } else { dir }.into(),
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
            .run(&["ls-remote", "--", &self.url, &self.reference()])
            .with_context(|| format!("cannot read {self}"))?;
        Ok(listing
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .find(|(_, name)| *name == self.reference())
            .map(|(commit, _)| commit.into()))
    }

    pub fn fetch(&self) -> Result<Checkout> {
        let git = Git::init(&self.url, self.login.as_ref())?;
        if !git.output(&["check-ref-format", &self.reference()])?.status.success() {
            bail!("--branch is `{}`; expected a branch's name, such as gh-pages", self.branch);
        }
        let mut checkout = Checkout { site: git.path().join(&self.dir), git, tip: None };
        self.update(&mut checkout)?;
        Ok(checkout)
    }

    fn update(&self, checkout: &mut Checkout) -> Result<()> {
        let git = &checkout.git;
        if self.tip(git)?.is_some() {
            git.run(&["fetch", "--quiet", "--depth=1", "--no-tags", "--", &self.url, &self.reference()])
                .with_context(|| format!("cannot fetch {self}"))?;
            git.run(&["reset", "--quiet", "--hard", "FETCH_HEAD"])?;
            checkout.tip = Some(git.run(&["rev-parse", "HEAD"])?);
        }
        Ok(())
    }

    /// Applies `change` to the branch's site and pushes. `change` is called again after each lost race.
    pub fn change<T>(&self, message: &str, mut change: impl FnMut(&Path) -> Result<T>) -> Result<T> {
        let mut checkout = self.fetch()?;
        for race in 1..=MOST_RACES {
            let outcome = change(&checkout.site)?;
            let git = &checkout.git;
            let nojekyll = git.path().join(".nojekyll");
            // On a branch that was there before, it would switch off a Jekyll site.
            if self.with_nojekyll && checkout.tip.is_none() {
                crate::files::write(&nojekyll, b"")?;
            }
            self.stage(git)?;
            if git.run(&["status", "--porcelain"])?.is_empty() {
                return Ok(outcome);
            }
            git.run(&["commit", "--quiet", "--no-verify", "--message", message])?;
            if self.push(&checkout)? {
                return Ok(outcome);
            }
            std::thread::sleep(Duration::from_millis(fastrand::u64(0..=(150 * u64::from(race)).min(3000))));
            self.update(&mut checkout)?;
        }
        bail!("lost the race to push to {self} {MOST_RACES} times; nothing was changed, so run the command again")
    }

    /// Stages every change, as a plain file. git would silently drop one inside a submodule, and store one over a link
    /// as that link's target.
    fn stage(&self, git: &Git) -> Result<()> {
        for path in git.paths_with_mode(SUBMODULE_MODE)? {
            if git.path().join(&path).read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
                bail!("`{path}` is a submodule on {self}, so nothing can be stored in it; choose another --dir");
            }
        }
        for path in git.paths_with_mode(LINK_MODE)? {
            if !git.run(&["diff", "--name-only", "--", &path])?.is_empty() {
                git.run(&["update-index", "--force-remove", "--", &path])?;
            }
        }
        git.run(&["add", "--force", "--all", "."]).map(drop)
    }

    /// Returns false if another writer got there first.
    fn push(&self, checkout: &Checkout) -> Result<bool> {
        let git = &checkout.git;
        let mut complaint = String::new();
        for refusal in 0..MOST_REFUSALS {
            let output = git.output(&["push", "--quiet", "--", &self.url, &format!("HEAD:{}", self.reference())])?;
            if output.status.success() {
                return Ok(true);
            }
            complaint = git.complaint(&output);
            std::thread::sleep(Duration::from_millis(100 << refusal));
            if self.tip(git)? != checkout.tip {
                return Ok(false);
            }
        }
        bail!("cannot push to {self}: {complaint}")
    }
}
