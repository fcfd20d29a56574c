"""Which quotes a shared node may keep.

A node quotes its conversation in its evidence and its source prompt. A quote may leave only if its turn may.
"""

from collections.abc import Iterator, Set

from msgspec import Struct

from abhi.model.kinds import Fields

IN_A_LINE = (b'"evidence_records":', b'"source_prompt":')


class Quoting(Struct, frozen=True):
    """The rule for quotes in one export. A muted conversation may be named but not quoted."""

    session_id: str = ""  # if set, the only conversation that may be named
    turns: bool = True  # False: every conversation is muted
    foreign_sessions: Set[str] = frozenset()  # these may not even be named
    muted_sessions: Set[str] = frozenset()  # of these, only words that the node itself holds may go in
    already_sent: Set[str] = frozenset()  # quotes that the file holds, which stay unless their session is muted

    def allowed(self, node: Fields) -> Fields:
        """The node without the quotes that may not go in."""
        node = dict(node)
        if "evidence_records" in node:
            node["evidence_records"] = [one for one in node["evidence_records"] if self._may_quote(one, node)]
        prompt, session = node.get("source_prompt"), node.get("session_id", "")
        if prompt and self._is_muted(session) and not self._was_sent(prompt, session):
            del node["source_prompt"]
        return node

    def _may_quote(self, evidence: Fields, node: Fields) -> bool:
        session = str(evidence.get("session_id") or "")
        if self._was_sent(str(evidence.get("source_text")), session):
            return True
        if session in self.foreign_sessions or (session and self.session_id not in ("", session)):
            return False
        is_muted = self._is_muted(session) or (
            session in self.muted_sessions and evidence.get("source_role") in ("user", "assistant")
        )
        return not is_muted or str(evidence.get("source_text") or "") in node.get("content", "")

    def _was_sent(self, words: str, session: str) -> bool:
        return words in self.already_sent and session not in self.muted_sessions

    def _is_muted(self, session: str) -> bool:
        """Whether a conversation may not be quoted.

        The empty session never counts: typed and imported nodes share it.
        """
        return not self.turns or (session != "" and session in self.muted_sessions)


def quoted(node: Fields) -> Iterator[str]:
    """The words of conversations that a node holds beside its content."""
    yield node.get("source_prompt", "")
    yield from (str(evidence.get("source_text")) for evidence in node.get("evidence_records", ()))
