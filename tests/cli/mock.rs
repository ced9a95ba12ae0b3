//! A loopback HTTP server that answers by a function and remembers what it was asked.

use serde_json::Value;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
pub struct Request {
    /// As `GET /path?query`.
    pub line: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
    pub bytes: Vec<u8>,
}

pub struct Reply(pub u16, pub Vec<(&'static str, String)>, pub Vec<u8>);

pub fn reply(status: u16, body: Value) -> Reply {
    Reply(status, Vec::new(), body.to_string().into())
}

impl Reply {
    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.1.push((name, value.to_string()));
        self
    }
}

pub struct Mock {
    pub url: String,
    server: Arc<tiny_http::Server>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    /// `answer` gets each request, and the server's own address.
    pub fn start(mut answer: impl FnMut(&Request, &str) -> Reply + Send + 'static) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let mock =
            Self { url: format!("http://{}", server.server_addr()), server: server.clone(), requests: Arc::default() };
        let url = mock.url.clone();
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            for mut incoming in server.incoming_requests() {
                let headers = incoming
                    .headers()
                    .iter()
                    .map(|header| (header.field.to_string().to_lowercase(), header.value.to_string()))
                    .collect();
                let line = format!("{} {}", incoming.method(), incoming.url());
                let mut bytes = Vec::new();
                _ = incoming.as_reader().read_to_end(&mut bytes);
                let request =
                    Request { line, headers, body: serde_json::from_slice(&bytes).unwrap_or_default(), bytes };
                requests.lock().unwrap().push(request.clone());
                let Reply(status, headers, body) = answer(&request, &url);
                let mut response = tiny_http::Response::from_data(body).with_status_code(status);
                headers
                    .into_iter()
                    .for_each(|(name, value)| response.add_header(tiny_http::Header::from_bytes(name, value).unwrap()));
                _ = incoming.respond(response);
            }
        });
        mock
    }

    /// The requests whose line starts so.
    pub fn asked(&self, start: &str) -> Vec<Request> {
        self.requests.lock().unwrap().iter().filter(|request| request.line.starts_with(start)).cloned().collect()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
