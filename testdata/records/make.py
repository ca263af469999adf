#!/usr/bin/env python3
"""Usage: make.py FOLDER... Records FOLDER/state with the braidrun on PATH, from the project in FOLDER.

FOLDER is named VERSION-KIND, where KIND is one of KINDS. For a new version, copy a folder without its state.
A released version's state is never made again, nor its project edited: its point is that later releases open it.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# A resume key holds a digest of a file variable's absolute path, so a rewrite of the journal would
# void it. The runs are made in this fixed folder instead, and their records are kept as written.
WORK = Path("/tmp/braidrun-sample")
HOOK = "hook-0123456789abcdef"

turns = []  # (text that the last message holds, answer), each used once; any other request is echoed
hanging = threading.Semaphore(0)
HANG = {"hang": True}


class StandIn(BaseHTTPRequestHandler):
    """Chat Completions, Anthropic's Messages and embeddings. Any other path answers "ok"."""

    lock = threading.Lock()

    def log_message(self, *_):
        pass

    def answer(self, body, status=200, kind="application/json"):
        self.send_response_only(status)
        self.send_header("Content-Type", kind)
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(body.encode())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/embeddings"):
            data = [{"index": i, "embedding": [1, 0]} for i in range(len(request["input"]))]
            return self.answer(json.dumps({"data": data, "usage": {"prompt_tokens": 10}}))
        if "messages" not in request:
            return self.answer("ok", kind="text/plain")
        last = request["messages"][-1]["content"]
        while isinstance(last, list):
            last = last[-1].get("text") or last[-1]["content"]
        with self.lock:
            found = next((i for i, (when, _) in enumerate(turns) if when in last), None)
            turn = {"text": "echo: " + last} if found is None else turns.pop(found)[1]
        if turn is HANG:
            hanging.release()
            self.rfile.read()
        elif "status" in turn:
            self.answer('{"error":{"message":"not now"}}', turn["status"])
        elif self.path.endswith("/messages"):
            self.answer("".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in messages(turn)), kind="text/event-stream")
        else:
            self.answer(f"data: {json.dumps(chat(turn))}\n\ndata: [DONE]\n\n", kind="text/event-stream")


def chat(turn):
    calls = [{"index": i, "id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
             for i, (id, name, arguments) in enumerate(turn.get("calls", []))]
    delta = {"content": turn.get("text", ""), "reasoning_content": turn.get("thinking", ""), "tool_calls": calls}
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": "tool_calls" if calls else "stop"}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5}}


def messages(turn):
    blocks = []
    if "thinking" in turn:
        blocks.append(({"type": "thinking"}, [{"type": "thinking_delta", "thinking": turn["thinking"]},
                                              {"type": "signature_delta", "signature": "signed"}]))
    if "text" in turn:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": turn["text"]}]))
    for id, name, arguments in turn.get("calls", []):
        blocks.append(({"type": "tool_use", "id": id, "name": name, "input": {}},
                       [{"type": "input_json_delta", "partial_json": json.dumps(arguments)}]))
    yield {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": {"input_tokens": 10}}}
    for i, (start, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": i, "content_block": start}
        yield from ({"type": "content_block_delta", "index": i, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": i}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if "calls" in turn else "end_turn"}, "usage": {"output_tokens": 5}}
    yield {"type": "message_stop"}


stand_in = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
URL = f"http://127.0.0.1:{stand_in.server_port}"
ENV = {"PATH": os.environ["PATH"], "HOME": str(WORK), "USER": "ana", "REGION": "north", "HOOK": HOOK, "HOOKS": URL,
       "BRAIDRUN_MODEL": "openai/gpt-4o-mini", "OPENAI_BASE_URL": URL + "/v1", "ANTHROPIC_BASE_URL": URL,
       "OPENAI_API_KEY": "sk-sample-openai-0123456789", "ANTHROPIC_API_KEY": "sk-sample-anthropic-0123456789"}
started = []


def start(arguments, **options):
    started.append(subprocess.Popen(["braidrun", *arguments.split()], cwd=WORK, env=ENV, stdin=subprocess.DEVNULL, **options))
    return started[-1]


def exits(code, arguments):
    assert start(arguments).wait() == code, arguments


def await_hangs(count):
    assert all(hanging.acquire(timeout=60) for _ in range(count)), "a call that should hang never came"


def stop(process, how=signal.SIGKILL):
    time.sleep(1.5)  # for the events that nothing waits on to reach the journal
    process.send_signal(how)
    process.wait()


def agent():
    def shell(id, command):
        return id, "run_shell", {"command": command}

    for run, model in ("openai", "openai/gpt-4o-mini"), ("anthropic", "anthropic/claude-haiku-4-5"):
        turns.append(("do the work", {"thinking": "a thought", "text": "Starting.", "calls": [shell("call_a", "echo one >> ran; echo first-result")]}))
        turns.append(("first-result", {"calls": [
            ("call_b", "read_file", {"path": "missing.txt"}),
            shell("call_c", "echo two >> ran; echo second-result"),
            shell("call_d", "echo three >> ran; [ -e resumed ] || { touch stuck; sleep 60; }; echo third-result")]}))
        process = start(f"run flow.yaml --run-id {run} --model {model}")
        while not (WORK / "stuck").exists():
            assert process.poll() is None
            time.sleep(0.05)
        stop(process)
        (WORK / "stuck").unlink()


def batch():
    turns.extend([("draft ant", {"status": 429}), ("check echo: draft bee", {"status": 400}), ("check echo: draft dog", HANG)])
    process = start("run flow.yaml --run-id batch --each rows.csv -j 1")
    await_hangs(1)
    stop(process)


def loop():
    turns.extend([("each cat", HANG), ("list three", HANG), ("judge", {"text": "SCORE: 3"}), ("judge", HANG)])
    process = start("run flow.yaml --run-id loop")
    await_hangs(3)
    stop(process)


def serve():
    def listen(arguments):
        process = start(f"serve {arguments} --addr 127.0.0.1:0", stderr=subprocess.PIPE, text=True)
        return process, next(match[1] for line in process.stderr if (match := re.match(r"listening on (\S+)", line)))

    def post(url, body, headers=()):
        request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **dict(headers)})
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read()

    def deliver(flow, word):
        post(f"{url}/hooks/{flow}/push", {"word": word}, {"X-Webhook-Token": HOOK, "Idempotency-Key": word})

    turns.extend((f"check echo: draft {word}", HANG) for word in ("ant", "bee", "cat"))
    process, url = listen("stopped.yaml --drain 1ms")
    deliver("stopped", "ant")
    await_hangs(1)
    stop(process, signal.SIGTERM)

    # This server leaves that run alone, since it does not serve its workflow.
    process, url = listen("auto.yaml manual.yaml talk.yaml --max-runs 2")
    post(f"{url}/chat/talk?conversation=a-sample-conversation", {"message": "hello"})
    deliver("auto", "bee")
    deliver("manual", "cat")
    await_hangs(2)
    deliver("manual", "dog")  # it stays in the queue
    stop(process)


def keys():
    turns.extend([
        ("use the skill", {"calls": [("call_a", "use_skill", {"name": "tides"})]}),
        ("search the base", {"calls": [("call_a", "search_knowledge", {"query": "refunds"})]}),
        ("share this out", {"calls": [("call_a", "delegateTask", {"agentName": "plain", "task": "a part"})]}),
        ("give a score", {"text": '{"score": 4}'}),
        ("classify this", {"text": "calm"}),
        ("route this", {"text": "billing"}),
        ("grade this", {"text": '{"clarity": {"score": 9, "reason": "short"}}'})])
    exits(3, "run flow.yaml --run-id keys --var topic=tides --var-file diff=diff.txt")
    exits(3, "approve keys allowed")
    exits(3, "reject keys refused --comment later")
    exits(3, "run rejected.yaml --run-id rejected")
    exits(1, "reject rejected send")
    exits(1, "resume rejected")


KINDS = {kind.__name__: kind for kind in (agent, batch, loop, serve, keys)}

if len(sys.argv) < 2:
    sys.exit(__doc__)
threading.Thread(target=stand_in.serve_forever, daemon=True).start()
for folder in map(Path, sys.argv[1:]):
    if (folder / "state").exists():
        sys.exit(f"{folder} has its state already")
    shutil.copytree(folder, WORK)
    try:
        KINDS[folder.name.partition("-")[2]]()
        assert not turns, f"never asked for: {turns}"
        shutil.copytree(WORK / ".braidrun", folder / "state", ignore=shutil.ignore_patterns(".gitignore"))
    finally:
        for process in started:
            process.kill()
        shutil.rmtree(WORK)
