"""From a conversation turn to typed statements and their links, with no language model and no store."""

from abhi.recall.extraction.reading import extract
from abhi.recall.extraction.statements import Extraction, Statement, StatementEdge

__all__ = ["Extraction", "Statement", "StatementEdge", "extract"]
