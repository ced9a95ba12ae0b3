//! A loopback server and a client that behave as told, in place of an inference engine and its benchmark.
//! Each notes its process id in the file `pids`, and the server its mode in `starts` and its port and GPUs in `seen`.
//! The server answers from the files `models` and `metrics`, and logs the file `says` at its first load.
//! The files `wait-per-user` and `most-users` make the latency grow with the load, and the server crash above one.

use std::fs::{self, OpenOptions};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, exit};
use std::time::Duration;

fn note(file: &str, line: impl std::fmt::Display) {
    OpenOptions::new().create(true).append(true).open(file).unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
}

fn linger() {
    std::thread::sleep(Duration::from_secs(120));
}

fn serve(port: &str, mode: &str) {
    note("starts", mode);
    note(
        "seen",
        format!(
            "{port} {}",
            ["CUDA", "HIP"].map(|name| std::env::var(format!("{name}_VISIBLE_DEVICES")).unwrap_or_default()).concat()
        ),
    );
    println!("loading weights with {}", std::env::var("STAND_IN_SECRET").unwrap_or_default());
    if mode == "die" {
        eprintln!("HIP out of memory");
        exit(3);
    }
    // A worker that leaves the process group, as real engines' workers can.
    #[allow(clippy::zombie_processes)]
    let worker = Command::new(std::env::current_exe().unwrap()).arg("worker").process_group(0).spawn().unwrap();
    note("pids", worker.id());
    let mut is_engine_dead = false;
    let mut tokens = 0;
    let mut unanswered = Vec::new();
    for request in tiny_http::Server::http(format!("127.0.0.1:{port}")).unwrap().incoming_requests() {
        if ["/v1/models", "/metrics", "/version"].contains(&request.url()) {
            tokens += u32::from(mode == "slow" || mode == "counting");
            let page = fs::read_to_string(request.url().rsplit('/').next().unwrap()).unwrap_or("<html>".into());
            _ = request.respond(tiny_http::Response::from_string(page.replace("TOKENS", &tokens.to_string())));
            continue;
        }
        if request.url() == "/v1/completions" {
            print!("{}", fs::read_to_string("says").unwrap_or_default());
            _ = fs::remove_file("says");
            if mode == "stall" || mode == "slow" {
                unanswered.push(request);
                continue;
            }
        }
        if (mode == "crash" && request.url() != "/health") || request.url() == "/overload" {
            eprintln!("segmentation fault in a kernel");
            exit(139);
        }
        // As with vLLM, the API server outlives its engine. Only the first server's dies.
        if mode == "lose-engine" && request.url() != "/health" && !fs::exists("lost").unwrap() {
            eprintln!("EngineDeadError");
            note("lost", port);
            is_engine_dead = true;
        }
        if request.url() == "/stop_profile" {
            let trace = fs::read_to_string(std::env::var("TRACE").unwrap_or_default()).unwrap_or("{}".into());
            note(&format!("{}/trace.json", std::env::var("SGLANG_TORCH_PROFILER_DIR").unwrap()), trace);
        }
        note("requests", format!("{} {}", request.method(), request.url()));
        _ = request.respond(tiny_http::Response::empty(if mode == "unhealthy" || is_engine_dead { 503 } else { 200 }));
    }
}

fn bench(port: &str, result: &str, concurrency: &str, prompts: &str, mode: &str) {
    let mut stream = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
    let load: u32 = concurrency.parse().unwrap();
    let is_too_much = fs::read_to_string("most-users").is_ok_and(|most| load > most.parse().unwrap());
    let path = if is_too_much { "/overload" } else { "/v1/completions" };
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    let is_answered = stream.read(&mut [0; 64]).is_ok_and(|length| length > 0);
    println!("sent {prompts} prompts");
    if mode == "hang" || mode == format!("hang-at-{concurrency}") || !is_answered {
        note("hanging", concurrency);
        linger();
    }
    let throughput = std::env::var("STAND_IN_THROUGHPUT").unwrap_or("100".into());
    let ttft = fs::read_to_string("wait-per-user").map_or(50, |wait| wait.parse::<u32>().unwrap() * load);
    let figures = format!(
        r#""output_throughput": {throughput}, "total_token_throughput": 200, "mean_ttft_ms": {ttft}, "mean_tpot_ms": 10"#
    );
    let counts = format!(r#""max_concurrency": {concurrency}, "num_prompts": {prompts}, "completed": {prompts}"#);
    if mode != "silent" {
        fs::write(result, format!(r#"{{"model_id": "org/m", "duration": 1, {counts}, {figures}}}"#)).unwrap();
    }
    exit(i32::from(mode == "fail" || std::env::var("STAND_IN_FAILS_AT").is_ok_and(|at| at == concurrency)));
}

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    note("pids", std::process::id());
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["server", port, ref rest @ ..] => serve(port, rest.first().unwrap_or(&"ok")),
        ["client", port, result, concurrency, prompts, ref rest @ ..] => {
            rest.iter().for_each(|argument| note("client-arguments", argument));
            bench(port, result, concurrency, prompts, rest.first().unwrap_or(&"ok"));
        }
        _ => linger(),
    }
}
