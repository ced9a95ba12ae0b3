//! What it costs `run` to watch a server's log and counters. The server and the client are Python stand-ins.

use crate::Bench;
use crate::measure::{benchgrid, run};
use anyhow::{Context, Result};
use std::fs;

/// It logs 200 lines a second, and N megabytes for `/flood/N`. When it is ended, it notes benchgrid's peak memory.
const SERVER: &str = r#"
import http.server, os, signal, sys, threading, time
LINE = '(APIServer pid=1) INFO 01-02 03:04:05 [loggers.py:1] Engine 000: Avg generation throughput: 1234.5 tokens/s, acceptance rate: 61.5%'.ljust(199) + '\n'
BUCKETS = ''.join(f'vllm:latency_seconds_bucket{{engine="0",le="{n}",model_name="org/a-model"}} 1.0\n' for n in range(800))
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        for _ in range(int(self.path[7:]) if self.path.startswith('/flood/') else 0):
            print(LINE * 5000, end='', flush=True)
        body = f'{BUCKETS}vllm:num_requests_running 8\nvllm:generation_tokens_total {time.time()}\n'.encode()
        self.send_response(200); self.send_header('content-length', len(body)); self.end_headers(); self.wfile.write(body)
def end(*_):
    peak = [line.split()[1] for line in open(f'/proc/{os.getppid()}/status') if line.startswith('VmHWM')]
    open('peak', 'w').write(peak[0])
    sys.exit()
signal.signal(signal.SIGTERM, end)
threading.Thread(target=http.server.HTTPServer(('127.0.0.1', int(sys.argv[1])), Handler).serve_forever, daemon=True).start()
while True:
    print(LINE, end='', flush=True); time.sleep(0.005)
"#;

/// It asks for so many megabytes of log, waits so many seconds, and notes benchgrid's share of a core meanwhile.
const CLIENT: &str = r#"
import glob, json, os, sys, time, urllib.request
url, result, megabytes, seconds = sys.argv[1:]
used = lambda: sum(int(open(path).read().split()[0]) for path in glob.glob(f'/proc/{os.getppid()}/task/*/schedstat'))
urllib.request.urlopen(f'{url}/flood/{megabytes}').read()
before = used(); time.sleep(float(seconds))
open('share', 'w').write(str((used() - before) / 1e9 / float(seconds)))
json.dump({'completed': 10, 'num_prompts': 10, 'duration': 10, 'output_throughput': 100, 'mean_ttft_ms': 1}, open(result, 'w'))
"#;

struct Watching {
    share_of_a_core: f64,
    mebibytes: f64,
}

impl Bench {
    fn watch_one(&self, megabytes: u32, seconds: u32) -> Result<Watching> {
        let python = &self.python;
        let suite = format!(
            "version: 1
gpus: 0
server: {{ preset: vllm, command: [{python:?}, server.py, '{{port}}'] }}
client: {{ command: [{python:?}, client.py, '{{url}}', '{{result_file}}', '{megabytes}', '{seconds}'] }}
metrics: {{ acceptance: {{ log: 'acceptance rate: ([0-9.]+)%' }} }}
workloads: [{{ isl: 8, osl: 8, concurrency: 1 }}]
models: [{{ id: m, path: org/m }}]"
        );
        fs::write(self.folder.join("suite.yaml"), suite)?;
        run(&self.folder, &benchgrid("run suite.yaml --filter m --out out"))?;
        fs::remove_dir_all(self.folder.join("out"))?;
        let noted =
            |name: &str| -> Result<f64> { fs::read_to_string(self.folder.join(name))?.parse().context("a figure") };
        Ok(Watching { share_of_a_core: noted("share")?, mebibytes: noted("peak")? / 1024.0 })
    }

    /// One peak differs from the next by a few of the allocator's large pages.
    fn median_peak(&self, megabytes: u32) -> Result<f64> {
        let mut peaks = Vec::new();
        for _ in 0..3 {
            peaks.push(self.watch_one(megabytes, 1)?.mebibytes);
        }
        peaks.sort_by(f64::total_cmp);
        Ok(peaks[1])
    }

    pub fn watch(&mut self) -> Result<()> {
        fs::write(self.folder.join("server.py"), SERVER)?;
        fs::write(self.folder.join("client.py"), CLIENT)?;
        let percent = 100.0 * self.watch_one(0, 45)?.share_of_a_core;
        self.row("run, watching 200 lines a second", format!("{percent:.2}% of a core"), "", &[("%", percent, 1.0)]);
        let large = self.median_peak(1000)?;
        let small = self.median_peak(1)?;
        // A tenth is for the noise of the allocator.
        let ratios = [("memory", large / small, 1.1)];
        self.row("run, a log of 1 GB against 1 MB", format!("{large:.0} MiB"), format!("{small:.0} MiB"), &ratios);
        Ok(())
    }
}
