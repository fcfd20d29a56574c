"""Run a command beside a scripted model, in a network namespace that has only loopback.

    unshare --net python scripted_model.py STEPS LOG COMMAND...

STEPS is a JSON list. Each request that offers tools gets the next step, and is added to the file LOG. A step is
{"text": ...}, {"tool": NAME, "input": {...}}, both, or {"interrupt": true}, which sends the command SIGINT.
The model speaks Anthropic's Messages, OpenAI's Responses and Chat Completions, and Gemini's API.
"""

import json
import re
import signal
import socket
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8099


def offered_tool(tools, name):
    """A tool's full name and namespace in a request. Clients put the server's name before it, each in its own way."""
    for outer in tools:
        for tool in outer.get("functionDeclarations") or outer.get("tools") or [outer.get("function", outer)]:
            if re.fullmatch(rf"(.*waggle[_-]+)?{name}", tool.get("name", "")):
                return tool["name"], outer["name"] if outer.get("type") == "namespace" else None
    return name, None


def anthropic(text, call):
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})] if text else []
    if call:
        start = {"type": "tool_use", "id": call["id"], "name": call["name"], "input": {}}
        blocks.append((start, {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}))
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    for index, (start, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def responses(text, call):
    yield {"type": "response.created", "response": {"id": "response"}}
    if text:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        yield {"type": "response.output_item.done", "item": item}
    if call:
        item = {"type": "function_call", "call_id": call["id"], "name": call["name"], "namespace": call["namespace"]}
        yield {"type": "response.output_item.done", "item": item | {"arguments": json.dumps(call["input"])}}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    yield {"type": "response.completed", "response": {"id": "response", "usage": usage}}


def chat(text, call):
    delta = {"role": "assistant", "content": text}
    if call:
        function = {"name": call["name"], "arguments": json.dumps(call["input"])}
        delta["tool_calls"] = [{"index": 0, "id": call["id"], "type": "function", "function": function}]
    chunk = {"id": uuid.uuid4().hex, "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}]}


def gemini(text, call):
    parts = [{"text": text}] if text else []
    if call:
        parts.append({"functionCall": {"name": call["name"], "args": call["input"]}})
    usage = {"promptTokenCount": 100, "totalTokenCount": 110}
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": usage,
    }


APIS = {"/messages": anthropic, "/responses": responses, "/chat/completions": chat, "GenerateContent": gemini}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        api = next((api for path, api in APIS.items() if path in self.path and "count" not in self.path), None)
        if not api:
            self.send_error(404)
            return
        step = {"text": "OK."}
        if request.get("tools"):  # the others ask for titles and the like
            with self.server.log.open("a", encoding="utf-8") as log:
                print(json.dumps(request), file=log)
            step = next(self.server.steps, step)
        if step.get("interrupt"):
            self.server.command.send_signal(signal.SIGINT)
            self.server.command.wait()
            return
        call = None
        if "tool" in step:
            name, namespace = offered_tool(request["tools"], step["tool"])
            call = {"id": f"call_{uuid.uuid4().hex}", "name": name, "namespace": namespace, "input": step["input"]}
        body = "".join(
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in api(step.get("text"), call)
        )
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write((body + ("data: [DONE]\n\n" if api is chat else "")).encode())

    def log_message(self, *_):
        pass


def main(steps, log, *command):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("this is not a namespace with only loopback, so no client may run here")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    server.steps, server.log, server.command = iter(json.loads(steps)), Path(log), subprocess.Popen(command)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(server.command.wait())


if __name__ == "__main__":
    main(*sys.argv[1:])
