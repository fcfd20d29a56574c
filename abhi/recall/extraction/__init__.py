"""From a conversation turn to typed statements and their links, with no language model and no store."""

from abhi.recall.extraction.reading import extract
from abhi.recall.extraction.statements import Extraction, Link, Statement

__all__ = ["Extraction", "Link", "Statement", "extract"]
