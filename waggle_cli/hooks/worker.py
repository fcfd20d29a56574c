"""The process that does a hook's work. It answers as early as it can, and then tidies up for the next hook."""

import contextlib
import gc
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from abhi import times
from abhi.errors import WaggleError
from abhi.verbs.exchange import project_checkpoints
from abhi.verbs.imports import capture_switch, tail_transcripts
from abhi.verbs.imports.tail_transcripts import Bookmark
from abhi.workspace.projects.repository import locate
from abhi.workspace.reindex import IndexStatus, catch_up
from abhi.workspace.with_notes import current_mount
from abhi.workspace.workspace import SearchTimeouts, Workspace
from waggle_cli import config
from waggle_cli.clients import last_use
from waggle_cli.hooks import caller, failures, protocol
from waggle_cli.hooks.launch import Call
from waggle_cli.hooks.markers import Markers
from waggle_cli.project import Projects, WorkingFolder

# Seconds from this process's start. After them a hook answers from what there is.
_PREPARED_BY, _MODEL_BY = 2.2, 2.8
_BEFORE_ANSWERING = SearchTimeouts(index=10, model=2, vectors=0)
_AFTER_ANSWERING = SearchTimeouts(index=30, model=60, vectors=10)
_LAG_STEPS = (0.1, 0.2, 0.5, 1.0, 2.0)  # the waits for a transcript to show the last response
_FLUSH_SECONDS = 0.5  # for a client to write what it had said before an interrupt
_PROMPT_BUDGET = 600  # tokens; it is spent on every prompt
_MAX_BUDGET = 3_000  # tokens; more would not fit in an answer
_NOT_KEPT = "Hooks cannot read this client's turns, so they are kept only through observe_conversation."


class Job:
    """One run of a hook, for any client. Each hook is the method of its name."""

    def __init__(self, call: Call, event: protocol.HookEvent, reply: Callable[[bytes], None]) -> None:
        self.hook, self.event, self.reply, self._started = call.hook, event, reply, time.monotonic()
        self.client, self.hooks = caller.identify(call.client, event.field_names)
        self._config, self._is_headless = (
            f"{call.client} {call.via}",
            event.headless or caller.is_headless(self.hooks, call.client_process),
        )
        self.settings = config.load()
        self.workspace = self.settings.workspace(download=False)
        self.workspace.db = self.workspace.db.absolute()
        self.workspace.project, self._notes_read = self.settings.project, threading.Event()
        self.checkpoints = Path(self.settings.checkpoint_dir or self.workspace.db.with_name("checkpoints"))
        self.checkpoints = self.checkpoints.expanduser().absolute()
        opened = os.environ.get(self.hooks.folder_variable) or next(iter(event.workspace_roots or ()), None)
        self.folder = Path(opened or event.cwd or "").resolve()
        self.transcript = self._find_transcript()
        self._markers = Markers(self.workspace, self.client.key, f"{event.session_id} {event.agent_id}")
        self.bookmark = tail_transcripts.bookmark_of(self.workspace, self.transcript) if self.transcript else None
        self.project = self.bookmark.project if self.bookmark else self._project(self.workspace, record=False)
        self._switch_run()
        self.captures = self.settings.capture and not capture_switch.is_capture_off(self.workspace, self.folder)

    def run(self) -> bool:
        """Do the hook's work. False if this client has no use for it, or another of its configs does it."""
        is_ours = self.hook in self.hooks.events.values() and self._markers.claim(self.hook, self._config)
        if is_ours:
            getattr(self, self.hook.replace("-", "_"))()
        self._markers.drop_old()
        return is_ours

    def session_start(self) -> None:
        def prepare(workspace: Workspace) -> None:
            self._store_missed_turns(workspace)
            if workspace.has_store:
                workspace.store.indexing.catch_up(_BEFORE_ANSWERING.index)

        wants_brief = not (self.hooks.resumes_with_brief and self.event.source in ("resume", "fork"))
        if wants_brief and self.hooks.brief_with_prompt:
            self._markers.owe_brief()
        preparing = self._prepared(prepare)
        self._answer(self._brief() if wants_brief and not self.hooks.brief_with_prompt else "")
        self._marked()
        preparing.join()

    def subagent_start(self) -> None:
        preparing = self._prepared(lambda workspace: None)
        self._answer(self._brief())
        preparing.join()

    def user_prompt_submit(self) -> None:
        self.workspace.model.wait(0)
        from abhi.verbs.recall.context import build_context
        from abhi.workspace.graph_reader import Where

        preparing, text = self._prepared(lambda other: other.has_store and catch_up(other, _BEFORE_ANSWERING)), ""
        prompt = self.event.typed_prompt
        brief = self._brief() if self.hooks.brief_with_prompt and self._markers.take_owed_brief() else ""
        if prompt and self.workspace.has_store:
            text = build_context(
                self.workspace,
                prompt,
                Where(project=self.project, session_id=self.event.session_id or ""),
                token_budget=min(self.settings.recursive_context_default_budget, _PROMPT_BUDGET),
                depth=1,
                max_subqueries=min(self.settings.recursive_context_max_subqueries, 3),
                include_evidence=self.settings.recursive_context_include_evidence,
                only_relevant=True,
                with_pinned=False,
                in_view_since=self.bookmark.compacted_at if self.bookmark else "",
                ready=IndexStatus(self.workspace.model.wait(self._until(_MODEL_BY)), complete=False, note=""),
            ).text
        self._answer(f"{brief}\n{text}".strip())
        self._marked()  # no Stop follows a response that the user interrupts
        preparing.join()

    def stop(self) -> None:
        if not self.captures:
            self.reply(b"")
            self._skip_untimed_turns()
            return
        done = self._store_own_turns()
        self.reply(b"")
        ending = (self.event.last_assistant_message or "").strip()[-80:].rpartition("\n")[2]
        for seconds in _LAG_STEPS:
            if done.last_text.endswith(ending):
                break
            time.sleep(seconds)
            done = self._follow_own(done.bookmark)
        self._store_missed_turns(self.workspace)
        dialogue = done.bookmark.position.dialogue
        if not (dialogue.turn_count or dialogue.metadata.get("subagent")):
            last_use.record(self.workspace, self.client.key, "unreadable")
            raise WaggleError(
                f"no turn could be read in {self.client.title}'s transcript {self.transcript}",
                "its format may have changed; upgrade Waggle",
            )

    def interrupt(self) -> None:
        """No stop follows a response that the user interrupts."""
        time.sleep(_FLUSH_SECONDS)
        self._store_what_is_left()

    def session_end(self) -> None:
        """The client does not wait for this, and may have exited."""
        self._store_what_is_left()

    def pre_compact(self) -> None:
        from waggle_cli.options.exports import usual_recipients

        if self.hooks.brief_with_prompt:  # no session-start follows
            self._markers.owe_brief()
        if not self.captures:
            self.reply(b"")
            return
        with failures.recorded(self.hook):  # what is stored already is worth a checkpoint all the same
            tail_transcripts.keep(self.workspace, replace(self._store_own_turns().bookmark, compacted_at=times.now()))
        project = self._project(self.workspace, record=False)  # it may have been renamed
        with contextlib.chdir(self.folder):  # the project's .abhiignore is found from here
            project_checkpoints.save(self.workspace, self.checkpoints, project, usual_recipients(self.settings))
        self.reply(b"")

    def tidy(self) -> None:
        self.workspace.folder = self._work_tree()
        if self.workspace.has_store:
            catch_up(self.workspace, _AFTER_ANSWERING)
            self._ask_language_model()
        self.workspace.close()

    def _ask_language_model(self) -> None:
        """After a response has ended, and the hook has answered."""
        if self.hook == "stop" and self.captures and (model := self.settings.language_model()):
            from abhi.verbs.llm.learn import learn_with_model

            if error := learn_with_model(self.workspace, model).error:
                failures.record(self.hook, error, "the turns were stored; `waggle learn` tries again")

    def _brief(self) -> str:
        """What a conversation should know at its start."""
        from abhi.verbs.recall.context import prime_context
        from abhi.workspace.graph_reader import Where

        if not self.workspace.has_store:
            return ""
        budget = min(self.settings.recursive_context_default_budget, _MAX_BUDGET)
        return prime_context(self.workspace, Where(project=self.project), token_budget=budget, caught_up=True).text

    def _answer(self, text: str) -> None:
        """Give the client recalled text. The model takes it to mean that hooks keep the turns, unless told not."""
        if text and self.captures and not self._can_read_turns():
            text = f"{_NOT_KEPT}\n{text}"
        self.reply(protocol.answer(self.hooks, self.hook, self.event, text))
        if text:
            last_use.record(self.workspace, self.client.key, "recalled")

    def _can_read_turns(self) -> bool:
        failed, stored = (last_use.when(self.workspace, self.client.key, use) for use in ("unreadable", "stored"))
        return bool(self.transcript or self.hooks.transcripts) and failed <= stored

    def _find_transcript(self) -> Path | None:
        if self.event.transcript_path:
            return Path(self.event.transcript_path).expanduser().absolute()
        if self.hooks.layout == "plugin" and self.event.session_id:  # only a name: the plugin sends the conversation
            return last_use.folder(self.workspace) / f"{self.client.key}-{self.event.session_id}"
        return caller.find_transcript(self.hooks, self.event.session_id or "")

    def _prepared(self, prepare: Callable[[Workspace], object]) -> threading.Thread:
        """Do what needs the write lock on another thread, and wait a while for it. Reading needs no lock."""

        def run() -> None:
            with failures.recorded(self.hook), self.workspace.for_another_thread() as workspace:
                self._mount(workspace)
                self._pull_checkpoints(workspace)
                prepare(workspace)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        thread.join(self._until(_PREPARED_BY))
        if self._notes_read.is_set():  # or else the cache may hold another branch's notes, so answer without it
            self.workspace.folder, self.workspace.refreshes_notes = self._work_tree(), False
        return thread

    def _mount(self, workspace: Workspace) -> None:
        """Bring the cache of the repository's notes up to date, once for this run."""
        workspace.folder = self._work_tree()
        with failures.recorded(self.hook):
            current_mount(workspace)
            self._notes_read.set()
        workspace.refreshes_notes = False

    def _work_tree(self) -> Path:
        """An assistant may have moved into another work tree of the repository that it was opened in."""
        now = Path(self.event.cwd or self.folder).resolve()
        return now if now == self.folder or locate(now).folder == locate(self.folder).folder else self.folder

    def _until(self, seconds: float) -> float:
        return max(self._started + seconds - time.monotonic(), 0)

    def _project(self, workspace: Workspace, *, record: bool) -> str:
        """A conversation stays in the project that it began in."""
        projects = Projects(
            workspace, self.settings.project, None if self.bookmark else WorkingFolder(self.folder, opened=True)
        )
        given = self.bookmark.project if self.bookmark else None
        return projects.to_write(given) if record else projects.stored_name(given)

    def _switch_run(self) -> None:
        """Note in the bookmark when WAGGLE_CAPTURE is off, since other runs catch up with this transcript."""
        if not self.transcript or (self.settings.capture and not (self.bookmark and self.bookmark.off)):
            return
        from_now = self.hook == "session-start" and self.bookmark is not None
        bookmark = self.bookmark or self._new_bookmark()
        if self.settings.capture and capture_switch.is_off(bookmark.off) and bookmark.folder:
            began_in = WorkingFolder(Path(bookmark.folder), opened=True)  # a run without capture records no project
            self.project = Projects(self.workspace, self.settings.project, began_in).to_write(None)
            bookmark = replace(bookmark, project=self.project)
        self.bookmark = tail_transcripts.switch_run(
            self.workspace, bookmark, on=self.settings.capture, from_now=from_now
        )

    def _marked(self) -> Bookmark | None:
        if self.transcript and not self.bookmark and self.captures:
            self.project = self._project(self.workspace, record=True)
            self.bookmark = tail_transcripts.keep(self.workspace, self._new_bookmark())
        return self.bookmark

    def _new_bookmark(self) -> Bookmark:
        return Bookmark(
            str(self.transcript),
            self.project,
            folder=str(self.folder),
            agent_id=self.client.key,
            session_id=self.event.session_id or "",
            is_headless=self._is_headless,
            has_file=self.hooks.layout != "plugin",
        )

    def _pull_checkpoints(self, workspace: Workspace) -> None:
        if not project_checkpoints.could_fill(workspace, self.checkpoints, self.project):
            return
        project = self._project(workspace, record=True)  # its identity says which checkpoints are its own
        for error in project_checkpoints.pull_if_empty(workspace, self.checkpoints, project):
            failures.record(self.hook, str(error), error.hint)

    def _store_own_turns(self) -> tail_transcripts.Followed:
        bookmark = self._marked()
        if self.hooks.transcripts and not bookmark:
            last_use.record(self.workspace, self.client.key, "unreadable")
        if not bookmark:
            raise WaggleError(f"{self.client.title} gave no transcript_path", "check that it saves its conversations")
        return self._follow_own(bookmark)

    def _store_what_is_left(self) -> None:
        """A conversation may end before anything was said, and then has no transcript."""
        if not self.captures:
            self._skip_untimed_turns()
        elif self.transcript and self.transcript.is_file():
            self._store_own_turns()

    def _skip_untimed_turns(self) -> None:
        """Read turns while capture is off, which notes them as skipped. Later nothing would say when they were said."""
        if self.hooks.untimed_turns and self.transcript and self.transcript.is_file():
            self._follow(self.workspace, self.bookmark or self._new_bookmark(), just_said=True)

    def _follow_own(self, bookmark: Bookmark) -> tail_transcripts.Followed:
        sent = None if self.event.transcript is None else self.event.transcript.encode(errors="replace")
        return self._follow(self.workspace, bookmark, sent=sent, just_said=True)

    def _store_missed_turns(self, workspace: Workspace) -> None:
        for bookmark in tail_transcripts.behind(workspace) if self.captures else ():
            with failures.recorded(self.hook):
                self._follow(workspace, bookmark)

    def _follow(
        self, workspace: Workspace, bookmark: Bookmark, *, sent: bytes | None = None, just_said: bool = False
    ) -> tail_transcripts.Followed:
        done = tail_transcripts.follow(workspace, bookmark, sent=sent, just_said=just_said)
        if done.last_text:
            last_use.record(workspace, bookmark.agent_id, "stored")
        if done.problems:
            more = f", and {len(done.problems) - 1} more" * (len(done.problems) > 1)
            failures.record(self.hook, done.problems[0] + more, "the other turns were stored")
        return done


def main(call: Call) -> None:
    gc.set_threshold(100_000, 50, 100)  # imports make many objects and few cycles
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints is no part of the answer

    def reply(answer: bytes) -> None:
        if not pipe.closed:
            with contextlib.suppress(OSError), pipe:  # the hook may have stopped waiting
                pipe.write(answer + b"\n")

    with failures.recorded(call.hook):
        job = Job(call, protocol.event_from(sys.stdin.buffer.read(protocol.MAX_EVENT_BYTES + 1)), reply)
        if job.run():
            reply(b"")
            job.tidy()
    reply(b"")
    os._exit(0)  # ending the interpreter under a thread in native code can crash it


if __name__ == "__main__":
    main(Call(sys.argv[1], sys.argv[2], sys.argv[3], int(sys.argv[4])))
