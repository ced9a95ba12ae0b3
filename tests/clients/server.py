"""A server that streams made-up tokens in OpenAI's format. Like a real model it stops early, unless told not to."""

import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from transformers import AutoTokenizer

MODEL, HOST, PORT = sys.argv[1], sys.argv[2], int(sys.argv[3])
TOKENIZER = AutoTokenizer.from_pretrained(MODEL)


class Handler(BaseHTTPRequestHandler):
    def begin(self, status, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()

    def do_GET(self):
        self.begin(200 if self.path in ("/health", "/v1/models") else 404, "application/json")
        self.wfile.write(json.dumps({"data": [{"id": MODEL, "root": MODEL}]}).encode())

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if not self.path.endswith(("completions", "/generate")):
            return self.begin(404, "application/json")
        prompt = asked.get("prompt") or asked.get("text") or asked.get("input_ids") or str(asked["messages"][-1]["content"])
        print("prompt", hash(str(prompt)), flush=True)
        sampling = asked.get("sampling_params", asked)
        length = sampling.get("max_tokens") or sampling.get("max_completion_tokens") or sampling["max_new_tokens"]
        length = length if sampling.get("ignore_eos") else 5
        given = len(TOKENIZER.encode(prompt) if isinstance(prompt, str) else prompt)
        usage = {"prompt_tokens": given, "completion_tokens": length, "total_tokens": given + length}
        if not asked.get("stream"):
            self.begin(200, "application/json")
            choice = {"index": 0, "text": " 4", "message": {"role": "assistant", "content": " 4"}}
            return self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())
        self.begin(200, "text/event-stream")
        kind = "chat.completion.chunk" if "chat" in self.path else "text_completion"
        for done in range(1, length + 1):
            time.sleep(0.005)
            if self.path == "/generate":
                self.event({"text": " the" * done, "meta_info": usage | {"completion_tokens": done}})
            else:
                self.event({"object": kind, "choices": [{"index": 0, "text": " the", "delta": {"content": " the"}}]})
        if self.path != "/generate":
            self.event({"object": kind, "choices": [], "usage": usage})
        self.wfile.write(b"data: [DONE]\n\n")

    def event(self, data):
        self.wfile.write(f"data: {json.dumps(data)}\n\n".encode())


ThreadingHTTPServer((HOST, PORT), Handler).serve_forever()
