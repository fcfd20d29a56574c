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
from waggle_cli.hooks import failures, protocol
from waggle_cli.project import Folder, Projects

# Seconds from this process's start. After them a hook answers from what there is.
_PREPARED_BY, _MODEL_BY = 2.2, 2.8
_BEFORE_ANSWERING = SearchTimeouts(index=10, model=2, vectors=0)
_AFTER_ANSWERING = SearchTimeouts(index=30, model=60, vectors=10)
_LAG_STEPS = (0.1, 0.2, 0.5, 1.0, 2.0)  # the waits for a transcript to show the last response
_PROMPT_BUDGET = 600  # tokens; it is spent on every prompt
_MAX_BUDGET = 3_000  # tokens; more would not fit in an answer


class Job:
    """One run of a hook."""

    def __init__(self, hook: str, event: protocol.HookEvent, reply: Callable[[bytes], None]) -> None:
        self.hook, self.event, self.reply, self._started = hook, event, reply, time.monotonic()
        self.settings = config.load()
        self.workspace = self.settings.workspace(download=False)
        self.workspace.db = self.workspace.db.absolute()
        self.workspace.project, self._notes_read = self.settings.project, threading.Event()
        self.checkpoints = Path(self.settings.checkpoint_dir or self.workspace.db.with_name("checkpoints"))
        self.checkpoints = self.checkpoints.expanduser().absolute()
        self.folder = Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd or "").resolve()
        self.transcript = Path(event.transcript_path).expanduser().absolute() if event.transcript_path else None
        self.bookmark = tail_transcripts.bookmark_of(self.workspace, self.transcript) if self.transcript else None
        self.project = self.bookmark.project if self.bookmark else self._project(self.workspace, record=False)
        self._switch_run()
        self.captures = self.settings.capture and not capture_switch.is_capture_off(self.workspace, self.folder)

    def session_start(self) -> None:
        from abhi.verbs.recall.context import prime_context
        from abhi.workspace.graph_reader import Where

        def prepare(workspace: Workspace) -> None:
            self._store_missed_turns(workspace)
            if workspace.has_store:
                workspace.store.indexing.catch_up(_BEFORE_ANSWERING.index)

        preparing, text = self._prepared(prepare), ""
        if self.workspace.has_store:
            budget = min(self.settings.recursive_context_default_budget, _MAX_BUDGET)
            text = prime_context(self.workspace, Where(project=self.project), token_budget=budget, caught_up=True).text
        self.reply(protocol.answer("SessionStart", text))
        self._marked()
        preparing.join()

    def user_prompt_submit(self) -> None:
        self.workspace.model.wait(0)
        from abhi.verbs.recall.context import build_context
        from abhi.workspace.graph_reader import Where

        preparing, text = self._prepared(lambda other: other.has_store and catch_up(other, _BEFORE_ANSWERING)), ""
        prompt = (self.event.prompt or "").encode(errors="replace").decode().strip()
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
        self.reply(protocol.answer("UserPromptSubmit", text))
        self._marked()  # no Stop follows a response that the user interrupts
        preparing.join()

    def stop(self) -> None:
        if not self.captures:
            self.reply(b"")
            return
        done = self._store_own_turns()
        self.reply(b"")
        ending = (self.event.last_assistant_message or "").strip()[-80:]
        for seconds in _LAG_STEPS:
            if done.last_text.endswith(ending):
                break
            time.sleep(seconds)
            done = self._follow(self.workspace, done.bookmark)
        self._store_missed_turns(self.workspace)

    def pre_compact(self) -> None:
        from waggle_cli.options.exports import usual_recipients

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
            workspace, self.settings.project, None if self.bookmark else Folder(self.folder, opened=True)
        )
        given = self.bookmark.project if self.bookmark else None
        return projects.to_write(given) if record else projects.stored_name(given)

    def _switch_run(self) -> None:
        """Note in the bookmark when WAGGLE_CAPTURE is off, since other runs catch up with this transcript."""
        if not self.transcript or (self.settings.capture and not (self.bookmark and self.bookmark.off)):
            return
        from_now = self.hook == "session-start" and self.bookmark is not None
        bookmark = self.bookmark or Bookmark(str(self.transcript), self.project, folder=str(self.folder))
        if self.settings.capture and capture_switch.is_off(bookmark.off) and bookmark.folder:
            began_in = Folder(Path(bookmark.folder), opened=True)  # a run without capture records no project
            self.project = Projects(self.workspace, self.settings.project, began_in).to_write(None)
            bookmark = replace(bookmark, project=self.project)
        self.bookmark = tail_transcripts.switch_run(
            self.workspace, bookmark, on=self.settings.capture, from_now=from_now
        )

    def _marked(self) -> Bookmark | None:
        if self.transcript and not self.bookmark and self.captures:
            self.project = self._project(self.workspace, record=True)
            self.bookmark = tail_transcripts.keep(
                self.workspace, Bookmark(str(self.transcript), self.project, folder=str(self.folder))
            )
        return self.bookmark

    def _pull_checkpoints(self, workspace: Workspace) -> None:
        if not project_checkpoints.could_fill(workspace, self.checkpoints, self.project):
            return
        project = self._project(workspace, record=True)  # its identity says which checkpoints are its own
        for error in project_checkpoints.pull_if_empty(workspace, self.checkpoints, project):
            failures.record(self.hook, str(error), error.hint)

    def _store_own_turns(self) -> tail_transcripts.Followed:
        if not (bookmark := self._marked()):
            raise WaggleError("the hook's input has no transcript_path")
        return self._follow(self.workspace, bookmark)

    def _store_missed_turns(self, workspace: Workspace) -> None:
        for bookmark in tail_transcripts.behind(workspace) if self.captures else ():
            with failures.recorded(self.hook):
                self._follow(workspace, bookmark)

    def _follow(self, workspace: Workspace, bookmark: Bookmark) -> tail_transcripts.Followed:
        done = tail_transcripts.follow(workspace, bookmark)
        if done.problems:
            more = f", and {len(done.problems) - 1} more" * (len(done.problems) > 1)
            failures.record(self.hook, done.problems[0] + more, "the other turns were stored")
        return done


def main(hook: str) -> None:
    gc.set_threshold(100_000, 50, 100)  # imports make many objects and few cycles
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints is no part of the answer

    def reply(answer: bytes) -> None:
        if not pipe.closed:
            with contextlib.suppress(OSError), pipe:  # the hook may have stopped waiting
                pipe.write(answer + b"\n")

    with failures.recorded(hook):
        job = Job(hook, protocol.event_from(sys.stdin.buffer.read(protocol.MAX_EVENT_BYTES + 1)), reply)
        getattr(job, hook.replace("-", "_"))()
        job.tidy()
    reply(b"")
    os._exit(0)  # ending the interpreter under a thread in native code can crash it


if __name__ == "__main__":
    main(sys.argv[1])
