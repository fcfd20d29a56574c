"""Retention, for people."""

from abhi.team.retention import RetentionPolicy, Run
from waggle_cli.render.text import count, moment


def policy(held: RetentionPolicy) -> str:
    rule = f"what has not changed for {count(held.days, 'day')}, every {count(held.interval_hours, 'hour')}"
    return f"Retention is on: it deletes {rule}." if held.enabled else f"Retention is off. It would delete {rule}."


def run(done: Run) -> str:
    deleted = f"{count(done.deleted_nodes, 'node')} and {count(done.deleted_transcripts, 'turn')}"
    return f"{moment(done.started_at)}  deleted {deleted} from before {moment(done.cutoff)}"
