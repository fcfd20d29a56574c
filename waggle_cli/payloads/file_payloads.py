"""Results as JSON objects. `--json` and the MCP tool of the same name give the same one."""

from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

if TYPE_CHECKING:
    from abhi.conflicts import Conflict
    from abhi.diff import Diff, Difference
    from abhi.model.graph import Edge, Node
    from abhi.model.kinds import Kind
    from abhi.sharing.options import Written
    from abhi.verbs.exchange.commit import Committed
    from abhi.verbs.exchange.merge import Merged
    from abhi.verbs.exchange.pull import Pulled
    from abhi.verbs.read.diff import Compared
    from abhi.verbs.read.fsck import Checked
    from abhi.verbs.read.grep import Found
    from abhi.verbs.read.show import Shown
    from abhi.verbs.read.show_node import NodeShown

Payload = dict[str, Any]

_VERSIONS = {"abhi": "3.0.0", "v2": "2.0.0"}


def _encryption(encrypted: bool) -> Payload:
    return {"encrypted": True, "encryption_algorithm": "aes-256-gcm"} if encrypted else {"encrypted": False}


def show(shown: "Shown") -> Payload:
    summary = shown.summary
    return {
        "input_path": shown.input_path,
        "format": shown.format,
        "abhi_spec_version": shown.version,
        "content_hash": shown.content_hash,
        **asdict(summary),
        "node_types": list(summary.node_types),
        "edge_types": list(summary.edge_types),
        "projects": list(summary.projects),
        "node_type_counts": summary.node_types,
        "edge_type_counts": summary.edge_types,
        "embedding_count": shown.embedding_count,
        "commit": shown.commit,
        "view": shown.view,
        **_encryption(shown.encrypted),
        "signed": shown.signed,
        "has_passphrase": shown.access.has_passphrase,
        "readers": shown.access.readers,
        "signature": shown.access.signer,
    }


def node(shown: "NodeShown") -> Payload:
    return asdict(shown.node) | {"node": shown.node, "edges": shown.edges}


def removed(records: "list[Node | Edge]") -> Payload:
    first = asdict(records[0])
    return {"id": first["id"], "label": first.get("label", ""), "deleted": [record.id for record in records]}


def fsck(checked: "Checked") -> Payload:
    return {
        "input_path": checked.input_path,
        "valid": checked.valid,
        "errors": checked.errors,
        "warnings": checked.warnings,
        "hint": checked.hint,
        "abhi_spec_version": checked.version,
        "content_hash": checked.content_hash,
        "node_count": checked.summary.node_count,
        "edge_count": checked.summary.edge_count,
        "transcript_count": checked.summary.transcript_count,
        "conflict_count": checked.summary.conflict_count,
        "dangling_edges": checked.dangling_edges,
        "dangling_edge_count": len(checked.dangling_edges),
        "embedding_count": checked.embedding_count,
        **_encryption(checked.encrypted),
        "signature": checked.signature,
    }


def written(file: "Written") -> Payload:
    return {
        "output_path": file.output_path,
        "commit_format": file.format,
        **({"abhi_spec_version": _VERSIONS[file.format]} if file.format in _VERSIONS else {}),
        "content_hash": file.content_hash,
        "node_count": file.summary.node_count,
        "edge_count": file.summary.edge_count,
        "transcript_count": file.summary.transcript_count,
        "conflict_count": file.summary.conflict_count,
        "projects": list(file.summary.projects),
        "view": file.view,
        **_encryption(file.encrypted),
        "signed": file.signed,
        "ignored": file.ignored,
        "held_back": file.held_back,
        "kept": file.kept,
        "allowed_secrets": file.allowed_secrets,
        "left_out": file.left_out,
        "unchanged": file.unchanged,
        "readers": file.readers,
    }


def commit(committed: "Committed") -> Payload:
    head = committed.commit
    return {
        "commit_id": head.id if head else None,
        "created": committed.created,
        "branch": committed.branch,
        "message": head.message if head else "",
        "content_hash": f"sha256:{head.tree}" if head else None,
        "node_count": committed.node_count,
        "edge_count": committed.edge_count,
        "transcript_count": committed.transcript_count,
        **asdict(committed.changes),
        **(written(committed.written) if committed.written else {}),
    }


def pull(pulled: "Pulled") -> Payload:
    return {
        "input_path": pulled.input_path,
        "pull_format": pulled.format,
        **asdict(pulled.changes),
        **conflict_keys(pulled.conflicts),
        "commit_id": pulled.commit.id if pulled.commit else None,
        "hash_verified": pulled.hash_verified,
        "dry_run": pulled.dry_run,
        **_encryption(pulled.encrypted),
        "signature": pulled.signature,
        "other_projects": pulled.other_projects,
        "private_left_out": pulled.private_left_out,
    }


def merge(merged: "Merged") -> Payload:
    summary = merged.written.summary
    return {
        **written(merged.written),
        "nodes_merged": summary.node_count,
        "edges_merged": summary.edge_count,
        **conflict_keys(merged.conflicts),
        "contradict_edges_added": sum(bool(found.edge) for found in merged.conflicts),
        "merge_strategy": merged.strategy,
        "hash_verified": True,
    }


def conflict_keys(conflicts: "list[Conflict]") -> Payload:
    keys = ("cause", "object_type", "object_id", "label", "fields", "sides")
    return {
        "conflicts": [conflict.id for conflict in conflicts],
        "conflict_records": [
            {"conflict_id": conflict.id} | {key: getattr(conflict, key) for key in keys} for conflict in conflicts
        ],
    }


def conflicts(found: "list[Conflict]", limit: int | None = None) -> Payload:
    return {"total": len(found), "conflicts": found[:limit]}


def diff(compared: "Compared") -> Payload:
    return {name: value for name, value in asdict(compared).items() if name != "diff"} | differences(compared.diff)


def differences(found: "Diff") -> Payload:
    def record(name: str, difference: "Difference") -> Payload:
        visible = difference.face
        label = {"label": visible.fields["label"]} if "label" in visible.fields else {}
        return {name: visible.id, "classification": difference.classification, **label, "deltas": difference.deltas}

    payload: Payload = {}
    kinds: tuple[Kind, ...] = ("nodes", "edges", "transcripts", "context_windows")
    for kind in kinds:
        for word, classification in (("added", "added"), ("removed", "removed"), ("updated", "modified")):
            payload[f"{kind}_{word}"] = found.ids(kind, classification)
        payload[f"{kind[:-1]}_records"] = [record(f"{kind[:-1]}_id", one) for one in found.differences[kind]]
    return payload


def grep(results: "list[Found]", limit: int | None = None) -> Payload:
    hits = [(found.input_path, hit) for found in results for hit in found.hits]
    nodes, turns = (
        [*dict.fromkeys(hit.id for _, hit in hits if hit.kind == kind)] for kind in ("nodes", "transcripts")
    )
    several = len(results) > 1
    return {
        "input_path": results[0].input_path,
        "query": results[0].query,
        "node_count": len(nodes),
        "transcript_count": len(turns),
        "hit_count": len(hits),
        "node_ids": nodes[:limit],
        "transcript_ids": turns[:limit],
        "hits": [asdict(hit) | {"input_path": path} if several else hit for path, hit in hits[:limit]],
    }
