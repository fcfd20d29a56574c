"""Write coding agents' transcripts for tests, line by line, as the clients do."""

import json
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
FOLDER = "/home/ada/shop"


class Transcript:
    def __init__(self, path):
        self.path, self.lines = path, []

    def add(self, line):
        self.lines.append(line | {"timestamp": (START + timedelta(seconds=len(self.lines))).isoformat()})

    def write(self, count=None):
        """Write the first `count` lines, or all of them."""
        self.path.write_text("".join(json.dumps(line) + "\n" for line in self.lines[:count]), encoding="utf-8")
        return self.path


class ClaudeCode(Transcript):
    head = None  # the line that the next one follows; set it to an earlier value to rewind

    def line(self, role, content, **more):
        id = f"{self.path.stem}-{len(self.lines)}"
        common = {"type": role, "uuid": id, "parentUuid": self.head, "sessionId": self.path.stem, "cwd": FOLDER}
        self.add(common | {"message": {"role": role, "content": content}} | more)
        self.head = id

    def user(self, text, **more):
        self.line("user", text, **more)

    def assistant(self, text):
        self.line("assistant", [{"type": "text", "text": text}])

    def tool(self, name, given, output="ok", *, is_error=False):
        id = f"call-{len(self.lines)}"
        self.line("assistant", [{"type": "tool_use", "id": id, "name": name, "input": given}])
        self.line("user", [{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error}])

    def edit(self, path):
        self.tool("Edit", {"file_path": f"{FOLDER}/{path}"})

    def commit(self, id, subject):
        self.tool("Bash", {"command": "git commit -am x"}, f"[main {id}] {subject}\n 1 file changed")

    def refuse(self, words):
        output = f"The user doesn't want to proceed with this tool use. To tell you how, the user said:\n{words}"
        self.tool("Write", {"file_path": f"{FOLDER}/refused.py"}, output, is_error=True)


class Codex(Transcript):
    def __init__(self, path, source="cli"):
        super().__init__(path)
        self.add({"type": "session_meta", "payload": {"id": path.stem, "cwd": FOLDER, "source": source}})

    def item(self, **payload):
        self.add({"type": "response_item", "payload": payload})

    def user(self, text):
        self.item(type="message", role="user", content=[{"type": "input_text", "text": text}])

    def assistant(self, text):
        self.item(type="message", role="assistant", content=[{"type": "output_text", "text": text}])

    def tool(self, name, given, output):
        id = f"call-{len(self.lines)}"
        self.item(type="function_call", name=name, call_id=id, arguments=json.dumps(given))
        self.item(type="function_call_output", call_id=id, output=output)
