import click

from abhi.verbs.contexts import build_context, prime_context
from abhi.verbs.standing import Where
from waggle_cli import recall_payloads
from waggle_cli.options import Call, read_text, verb
from waggle_cli.render import recall
from waggle_cli.render.text import lines


@click.command()
@click.argument("words", metavar="[TASK]", nargs=-1)
@click.option("--project", help="By default, this git repository's name. * is every project.")
@click.option("--budget", type=click.IntRange(1), help="The most tokens to print.")
@verb
def command(call: Call, words: tuple[str, ...], project: str | None, budget: int | None) -> None:
    """Print a brief to paste into any assistant.

    With TASK it holds what bears on that, and without it what a new conversation should know.
    """
    settings = call.settings
    where, budget = Where(project=settings.project_for(project)), budget or settings.recursive_context_default_budget
    if words:
        context = build_context(
            call.workspace,
            read_text(" ".join(words)),
            where,
            token_budget=budget,
            depth=settings.recursive_context_default_depth,
            max_subqueries=settings.recursive_context_max_subqueries,
            include_evidence=settings.recursive_context_include_evidence,
        )
        payload = recall_payloads.built(context, budget)
    else:
        context = prime_context(call.workspace, where, token_budget=budget)
        payload = recall_payloads.primed(context, where.project, budget)
    call.report(lambda: payload, lambda: [*lines(context.text or "Nothing found."), *recall.note(context.note)])
