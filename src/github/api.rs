//! The REST API, through octocrab. Its own retries would repeat a POST and its own models refuse nulls, so retries are
//! done here, and replies are read into the types of `replies`.

use super::runner;
use crate::util::text::format::clip;
use anyhow::{Context, Result, anyhow, bail};
use http::{HeaderMap, Method, StatusCode, header};
use http_body_util::{BodyExt, Full};
use octocrab::{FromResponse, Octocrab, Page};
use reqwest::Url;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::io::{Read, Seek, Write};
use std::ops::ControlFlow;
use std::time::Duration;

const MOST_TRIES: u32 = 4;
const MOST_REDIRECTS: u32 = 5;
const MOST_PAGES: u32 = 200;
const REPLY_BYTES: u64 = 64 << 20;

/// A refusal by GitHub's API.
#[derive(Debug)]
pub struct ApiError {
    /// Absent when there was no answer.
    pub status: Option<StatusCode>,
    pub is_rate_limit: bool,
    message: String,
}

impl std::fmt::Display for ApiError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ApiError {}

impl ApiError {
    /// The request may or may not have been carried out.
    pub fn is_uncertain(&self) -> bool {
        self.status.is_none_or(|status| status.is_server_error())
    }

    pub fn has_status(error: &anyhow::Error, statuses: &[u16]) -> bool {
        let status = error.downcast_ref::<Self>().filter(|error| !error.is_rate_limit).and_then(|error| error.status);
        status.is_some_and(|status| statuses.contains(&status.as_u16()))
    }
}

/// Which API to use, and how long to wait for it.
pub struct Settings {
    pub api_url: String,
    pub repository: String,
    pub timeout: Duration,
    /// The longest that a rate limit is waited for.
    pub max_wait: Duration,
    pub warn: fn(&str),
}

/// A client for one repository.
pub struct Api {
    runtime: tokio::runtime::Runtime,
    transport: Octocrab,
    base: Url,
    token: Option<String>,
    settings: Settings,
}

#[derive(Default, Deserialize)]
struct Refusal {
    message: String,
}

/// An answer of the API, read whole.
pub struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    pub body: tempfile::SpooledTempFile,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&mut self.body).take(REPLY_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_slice(&self.bytes()?).context("GitHub's answer is not of the expected form")
    }

    async fn page<T: DeserializeOwned>(mut self) -> Result<Page<T>> {
        let mut response = http::Response::new(Full::from(self.bytes()?).map_err(|never| match never {}));
        *response.headers_mut() = self.headers;
        Page::from_response(response)
            .await
            .map_err(|error| anyhow!("the answer holds no list: {}", crate::util::http::cause(&error)))
    }

    /// How long GitHub asks us to wait, if this is a rate limit.
    fn rate_limit(&self, message: &str, tries: u32) -> Option<Duration> {
        let number = |name| self.header(name)?.trim().parse::<i64>().ok();
        let until_reset = || {
            Some(
                number("x-ratelimit-reset")?
                    .saturating_sub(crate::util::clock::now().ok()?.timestamp())
                    .saturating_add(1),
            )
        };
        let is_limited = self.status == StatusCode::TOO_MANY_REQUESTS || message.to_lowercase().contains("rate limit");
        let seconds = number("retry-after")
            .or_else(|| number("x-ratelimit-remaining").filter(|left| *left == 0).and_then(|_| until_reset()));
        let seconds = seconds
            .or(is_limited.then_some(60 << (tries - 1)))
            .filter(|_| matches!(self.status.as_u16(), 403 | 429))?;
        Some(Duration::from_secs(seconds.max(0) as u64))
    }
}

impl Api {
    pub fn new(settings: Settings) -> Result<Self> {
        let base = Url::parse(&format!("{}/", settings.api_url.trim_end_matches('/')))
            .context("the API's address is not valid")?;
        let token = runner::token();
        if token.as_ref().is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
            bail!("GITHUB_TOKEN holds a space, a line break or another character that no token has");
        }
        let runtime = crate::util::http::runtime()?;
        // octocrab sends the token to these addresses alone. With no path in them, it leaves a download's as it is.
        let origin = base.origin().ascii_serialization();
        let mut builder = Octocrab::builder().base_uri(&origin)?.upload_uri(&origin)?;
        if let Some(token) = &token {
            builder = builder.personal_token(token.clone());
        }
        let client = crate::util::http::client(&base, settings.timeout)?;
        let transport = runtime.block_on(async { builder.build_with_reqwest(client) })?;
        Ok(Self { runtime, transport, base, token, settings })
    }

    pub fn warn(&self, message: &str) {
        (self.settings.warn)(message);
    }

    pub fn repository(&self) -> &str {
        &self.settings.repository
    }

    /// A path under the repository's, or, if it starts with a slash, under the API's root.
    fn url(&self, path: &str) -> Result<Url> {
        let path =
            path.strip_prefix('/').map_or_else(|| format!("repos/{}/{path}", self.settings.repository), str::to_string);
        Ok(self.base.join(&path)?)
    }

    fn exchange(&self, method: &Method, url: &Url, body: Option<&Value>) -> Result<Reply> {
        let builder = http::Request::builder()
            .method(method)
            .uri(url.as_str())
            .header(header::ACCEPT, "application/vnd.github+json");
        let no_answer = |error: octocrab::Error| anyhow!("no answer: {}", crate::util::http::cause(&error));
        self.runtime.block_on(async {
            let request = self.transport.build_request(builder, body).map_err(no_answer)?;
            let (parts, mut stream) = self.transport.execute(request).await.map_err(no_answer)?.into_parts();
            let mut body = tempfile::spooled_tempfile(1 << 20);
            let mut size = 0;
            while let Some(frame) = stream.frame().await {
                let data = frame.map_err(no_answer)?.into_data().unwrap_or_default();
                size += data.len() as u64;
                anyhow::ensure!(
                    size <= crate::util::limits::ZIP_BYTES,
                    crate::util::limits::too_large(crate::util::limits::ZIP_BYTES)
                );
                body.write_all(&data)?;
            }
            body.rewind()?;
            Ok(Reply { status: parts.status, headers: parts.headers, body })
        })
    }

    fn follow(&self, method: &Method, url: &Url, body: Option<&Value>) -> Result<Reply> {
        let mut url = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let reply = self.exchange(method, &url, body)?;
            let may_follow = if method == Method::GET {
                reply.status.is_redirection()
            } else {
                matches!(reply.status.as_u16(), 307 | 308)
            };
            match reply.header("location").filter(|_| may_follow) {
                Some(location) => url = url.join(location)?,
                None => return Ok(reply),
            }
        }
        bail!("redirected more than {MOST_REDIRECTS} times")
    }

    /// A POST is repeated only after a rate limit, which means that it was not carried out.
    fn request(&self, method: Method, url: &Url, body: Option<&Value>) -> Result<Reply> {
        let mut tries = 0;
        loop {
            tries += 1;
            let (status, message, limit) = match self.follow(&method, url, body) {
                Ok(reply) if reply.status.is_success() => return Ok(reply),
                Ok(mut reply) => {
                    let message = clip(&reply.json::<Refusal>().unwrap_or_default().message, 300);
                    (Some(reply.status), format!("{} {message}", reply.status), reply.rate_limit(&message, tries))
                }
                Err(error) => (None, format!("{error:#}"), None),
            };
            let mut message = format!("{method} {}: {}", url.path(), message.trim());
            if let Some(token) = &self.token {
                message = message.replace(token, "***");
            }
            let mut error = ApiError { status, is_rate_limit: limit.is_some(), message };
            let wait = match limit {
                Some(wait) if wait > self.settings.max_wait => {
                    error.message +=
                        &format!("; the rate limit lasts another {} s, which is more than --max-wait", wait.as_secs());
                    None
                }
                Some(wait) => Some(wait),
                None => (error.is_uncertain() && method != Method::POST).then(|| backoff(tries)),
            };
            let Some(wait) = wait.filter(|_| tries < MOST_TRIES) else { return Err(error.into()) };
            self.warn(&format!("{error}; trying again in {:.1} s", wait.as_secs_f64()));
            std::thread::sleep(wait);
        }
    }

    pub fn download(&self, path: &str) -> Result<Reply> {
        self.request(Method::GET, &self.url(path)?, None)
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.download(path)?.json()
    }

    /// Whether GitHub says outright that the repository has no Pages site.
    pub fn lacks_pages(&self) -> bool {
        self.download("pages").is_err_and(|error| ApiError::has_status(&error, &[404]))
    }

    pub fn patch(&self, path: &str, body: &Value) -> Result<()> {
        self.request(Method::PATCH, &self.url(path)?, Some(body)).map(drop)
    }

    /// Creates something once. After an unclear answer, `exists` is asked before another try.
    pub fn create(&self, path: &str, body: Option<&Value>, exists: impl Fn() -> Result<bool>) -> Result<()> {
        let mut tries = 0;
        loop {
            tries += 1;
            let Err(error) = self.request(Method::POST, &self.url(path)?, body) else { return Ok(()) };
            if !error.downcast_ref().is_some_and(ApiError::is_uncertain) {
                return Err(error);
            }
            std::thread::sleep(backoff(tries));
            match exists()? {
                true => return Ok(()),
                false if tries == MOST_TRIES => return Err(error),
                false => {}
            }
        }
    }

    /// Visits each page's items, until `visit` has had enough.
    pub fn each_page<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
        mut visit: impl FnMut(Vec<T>) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut url = self.url(path)?;
        url.query_pairs_mut().extend_pairs(query).append_pair("per_page", "100");
        for _ in 0..MOST_PAGES {
            let reply = self.request(Method::GET, &url, None)?;
            let page: Page<T> = self.runtime.block_on(reply.page()).with_context(|| format!("GET {}", url.path()))?;
            match (visit(page.items), page.next) {
                (ControlFlow::Continue(()), Some(next)) => url = url.join(&next.to_string())?,
                _ => return Ok(()),
            }
        }
        bail!("GET {}: more than {MOST_PAGES} pages", url.path())
    }

    pub fn all<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each_page(path, query, |items| {
            all.extend(items);
            ControlFlow::Continue(())
        })?;
        Ok(all)
    }
}

fn backoff(tries: u32) -> Duration {
    Duration::from_millis(250 << tries)
}
