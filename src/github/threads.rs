//! benchgrid's own posts, each found again by a hidden marker and its author, and the one comment on a pull request.

use super::api::Api;
use super::replies::{Post, User};
use crate::report::fit;
use crate::series::RunInfo;
use crate::util::files;
use crate::util::text::escape::web_url;
use anyhow::Result;
use serde_json::json;
use std::cell::OnceCell;

const RUN_MARKER: &str = "<!-- run ";

/// What a comment tells of. There is one comment of each kind for a suite.
pub struct About {
    pub kind: &'static str,
    pub suite: String,
    pub run: RunInfo,
}

/// The issues and comments that benchgrid has written in a repository.
pub struct Threads<'a> {
    pub(super) api: &'a Api,
    login: OnceCell<Option<String>>,
}

impl<'a> Threads<'a> {
    pub fn new(api: &'a Api) -> Self {
        Self { api, login: OnceCell::new() }
    }

    /// Anyone can type the marker, so the author must be a bot or the token's own user.
    pub(super) fn is_ours(&self, post: &Post, marker: &str) -> bool {
        let (Some(body), Some(User { login, kind })) = (&post.body, &post.user) else { return false };
        let own_login = || self.login.get_or_init(|| self.api.get::<User>("/user").ok()?.login);
        let is_bot = kind.as_deref() == Some("Bot") || login.as_ref().is_some_and(|login| login.ends_with("[bot]"));
        body.starts_with(marker) && (is_bot || (login.is_some() && login == own_login()))
    }

    /// Returns what was done.
    pub fn comment(&self, number: u64, about: &About, summary: &str) -> Result<&'static str> {
        let marker = format!("<!-- benchgrid {} {} -->", about.kind, files::safe_name(&about.suite));
        let rest_is = about
            .run
            .url
            .as_deref()
            .and_then(web_url)
            .map_or("the run's summary".into(), |url| format!("[the run's summary]({url})"));
        let run = about.run.id.parse::<u64>().unwrap_or(0);
        let summary = fit::fit(summary, fit::BODY_BYTES, &rest_is);
        let body = json!({"body": format!("{marker}\n{RUN_MARKER}{run} -->\n{summary}")});
        let path = format!("issues/{number}/comments");
        let find = || Ok(self.api.all::<Post>(&path, &[])?.into_iter().find(|comment| self.is_ours(comment, &marker)));
        match find()? {
            Some(comment) if run > 0 && run_of(&comment) > Some(run) => Ok("the comment is of a newer run, and stays"),
            Some(comment) if comment.body.as_deref() == body["body"].as_str() => Ok("the comment is up to date"),
            Some(comment) => {
                self.api.patch(&format!("issues/comments/{}", comment.id), &body).map(|()| "updated the comment")
            }
            None => {
                self.api.create(&path, Some(&body), || find().map(|found| found.is_some())).map(|()| "added a comment")
            }
        }
    }
}

fn run_of(comment: &Post) -> Option<u64> {
    comment.body.as_ref()?.lines().nth(1)?.strip_prefix(RUN_MARKER)?.split(' ').next()?.parse().ok()
}
