"""Having the language model read what is new, while the server runs."""

import logging
import threading

from abhi.errors import WaggleError
from abhi.workspace.workspace import Workspace
from waggle_cli.config import Settings

_FIRST_RUN, _BETWEEN_RUNS = 5.0, 60.0  # seconds


class ModelRunner:
    """Runs the language model on its own thread and connection, so that it delays no call and no embedding."""

    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        self._settings, self._workspace = settings, workspace.for_another_thread()
        self._stopped, self._working = threading.Event(), threading.Lock()
        if settings.llm_url and settings.capture:
            threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> bool:
        """Stop the thread, and return whether it has ended. A request in progress is not waited for."""
        self._stopped.set()
        return self._working.acquire(blocking=False)

    def _run(self) -> None:
        pause, last_error = _FIRST_RUN, ""
        while not self._stopped.wait(pause):
            with self._working, self._workspace:
                error = self._learn()
            if error not in ("", last_error):
                logging.getLogger(__name__).warning("the language model is not used for now: %s", error)
            pause, last_error = _BETWEEN_RUNS, error

    def _learn(self) -> str:
        from abhi.verbs.llm.learn import learn_with_model

        try:
            model = self._settings.language_model()
            return learn_with_model(self._workspace, model).error if model and self._workspace.has_store else ""
        except Exception as error:  # an unforeseen one may quote memory
            return str(error) if isinstance(error, WaggleError) else type(error).__name__
