import click

from waggle_cli.demo import play


@click.command()
@click.option("--with-embeddings", is_flag=True, help="Recall by meaning too. This fetches the model, once.")
def command(with_embeddings: bool) -> None:
    """Watch two machines diverge, merge and recall.

    It runs in a scratch folder, needs no network, and leaves your memory alone.
    """
    play(with_embeddings=with_embeddings)
