import click

from abhi.errors import WaggleError
from abhi.verbs.llm.learn import ModelRun, learn_with_model
from waggle_cli.options.common import Call, verb
from waggle_cli.render.text import count, one_line


@click.command()
@click.option(
    "--since", default="", metavar="DATE", help="Read all that was said since this date, or an age such as 30d."
)
@verb
def command(call: Call, since: str) -> None:
    """Have your language model read the latest conversations now.

    It extracts statements, summarises notes of work and judges the pairs that may contradict each other. Once
    WAGGLE_LLM_URL and WAGGLE_LLM_MODEL are set, hooks and the MCP server do this in the background.
    """
    if (model := call.settings.language_model()) is None:
        raise WaggleError("no language model is configured", "set WAGGLE_LLM_URL and WAGGLE_LLM_MODEL")
    done = learn_with_model(call.workspace, model, since=since)
    call.report(lambda: done, lambda: _lines(done, model.name))
    if done.error:
        raise WaggleError(done.error, "nothing is lost, and the next run goes on from here")


def _lines(done: ModelRun, name: str) -> list[str]:
    parts = {
        f"read {count(done.turns_read, 'turn')} and found {count(done.nodes_created, 'new node')}": done.turns_read,
        f"summarised {count(done.notes_summarised, 'note')} of work": done.notes_summarised,
        f"judged {count(done.pairs_judged, 'pair')}": done.pairs_judged,
        f"opened {count(done.conflicts_opened, 'conflict')}": done.conflicts_opened,
        f"gave {count(done.answers_discarded, 'answer')} that could not be used": done.answers_discarded,
    }
    if told := "; ".join(part for part, number in parts.items() if number):
        return [f"{one_line(name)} {told}."] + ["`waggle review` shows the new nodes."] * bool(done.nodes_created)
    if done.busy:
        return ["Another process is having the model read. Try again when it has finished."]
    return [] if done.error else ["There was nothing new to read."]
