//! The REST API, with octocrab as the transport. Its own retries repeat a POST and its models refuse nulls,
//! so retries, redirects and paging are done here.

use super::runner;
use crate::text::format::clip;
use anyhow::{Context, Result, anyhow, bail};
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use http_body_util::BodyExt;
use octocrab::service::middleware::reqwest_connector::ReqwestConnector;
use octocrab::{AuthState, Octocrab, OctocrabBuilder};
use reqwest::Url;
use serde_json::Value;
use std::io::{Read, Seek, Write};
use std::ops::ControlFlow;
use std::time::Duration;

const MOST_TRIES: u32 = 4;
const MOST_REDIRECTS: u32 = 5;
const MOST_PAGES: u32 = 200;
const REPLY_BYTES: u64 = 64 << 20;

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

pub struct Settings {
    pub api_url: String,
    pub repository: String,
    pub timeout: Duration,
    /// The longest that a rate limit is waited for.
    pub max_wait: Duration,
    pub warn: fn(&str),
}

pub struct Api {
    runtime: tokio::runtime::Runtime,
    transport: Octocrab,
    base: Url,
    token: Option<String>,
    settings: Settings,
}

pub struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    pub body: tempfile::SpooledTempFile,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn json(&mut self) -> Result<Value> {
        let mut bytes = Vec::new();
        (&mut self.body).take(REPLY_BYTES).read_to_end(&mut bytes)?;
        if bytes.is_empty() {
            Ok(Value::Null)
        } else {
            serde_json::from_slice(&bytes).context("GitHub's answer is not JSON")
        }
    }

    /// How long GitHub asks us to wait, if this is a rate limit.
    fn rate_limit(&self, message: &str, tries: u32) -> Option<Duration> {
        let number = |name| self.header(name)?.trim().parse::<i64>().ok();
        let until_reset =
            || Some(number("x-ratelimit-reset")?.saturating_sub(chrono::Utc::now().timestamp()).saturating_add(1));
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
        let runtime = crate::http::runtime()?;
        let connector = ReqwestConnector::new(crate::http::client(&base, settings.timeout)?);
        let Ok(transport) = runtime.block_on(async {
            OctocrabBuilder::new_empty().with_service(connector).with_auth(AuthState::None).build()
        });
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

    /// One exchange. The token goes to the API's own origin and nowhere else.
    fn exchange(&self, method: &Method, url: &Url, body: Option<&Value>) -> Result<Reply> {
        let mut builder = http::Request::builder()
            .method(method)
            .uri(url.as_str())
            .header(header::ACCEPT, "application/vnd.github+json");
        if let Some(token) = self.token.as_ref().filter(|_| url.origin() == self.base.origin()) {
            let mut value = HeaderValue::from_str(&format!("Bearer {token}"))?;
            value.set_sensitive(true);
            builder = builder.header(header::AUTHORIZATION, value).header("x-github-api-version", "2022-11-28");
        }
        let no_answer = |error: octocrab::Error| anyhow!("no answer: {}", crate::http::cause(&error));
        self.runtime.block_on(async {
            let request = self.transport.build_request(builder, body).map_err(no_answer)?;
            let (parts, mut stream) = self.transport.execute(request).await.map_err(no_answer)?.into_parts();
            let (mut body, mut size) = (tempfile::spooled_tempfile(1 << 20), 0);
            while let Some(frame) = stream.frame().await {
                let data = frame.map_err(no_answer)?.into_data().unwrap_or_default();
                size += data.len() as u64;
                anyhow::ensure!(size <= crate::limits::ZIP_BYTES, crate::limits::too_large(crate::limits::ZIP_BYTES));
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
                    let message = reply
                        .json()
                        .ok()
                        .and_then(|json| json["message"].as_str().map(|text| clip(text, 300)))
                        .unwrap_or_default();
                    (Some(reply.status), format!("{} {message}", reply.status), reply.rate_limit(&message, tries))
                }
                Err(error) => (None, format!("{error:#}"), None),
            };
            let message = self
                .token
                .iter()
                .fold(format!("{method} {}: {}", url.path(), message.trim()), |text, token| text.replace(token, "***"));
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

    pub fn get(&self, path: &str) -> Result<Value> {
        self.download(path)?.json()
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

    /// Visits each page's items, which lie under `key` or are the page itself, until `visit` has had enough.
    pub fn each_page(
        &self,
        path: &str,
        query: &[(&str, &str)],
        key: &str,
        mut visit: impl FnMut(Vec<Value>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut url = self.url(path)?;
        url.query_pairs_mut().extend_pairs(query).append_pair("per_page", "100");
        for _ in 0..MOST_PAGES {
            let mut reply = self.request(Method::GET, &url, None)?;
            let mut page = reply.json()?;
            let Value::Array(items) = page.get_mut(key).map(Value::take).unwrap_or(page) else {
                bail!("GET {}: the answer holds no list", url.path())
            };
            let next = reply
                .header("link")
                .and_then(|links| links.split('<').find(|link| link.contains("rel=\"next\""))?.split('>').next());
            match (visit(items)?, next) {
                (ControlFlow::Continue(()), Some(next)) => url = url.join(next)?,
                _ => return Ok(()),
            }
        }
        bail!("GET {}: more than {MOST_PAGES} pages", url.path())
    }

    pub fn all(&self, path: &str, query: &[(&str, &str)], key: &str) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        self.each_page(path, query, key, |items| {
            all.extend(items);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(all)
    }
}

fn backoff(tries: u32) -> Duration {
    Duration::from_millis(250 << tries)
}
