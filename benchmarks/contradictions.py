"""How well the judge tells contradictions from look-alikes.

    python -m benchmarks.contradictions [PAIRS.tsv] [--errors] [--beam FILE]

A line of PAIRS is `contradiction` or `compatible`, the earlier statement and the later one, between tabs.
"""

import argparse
from pathlib import Path

from abhi.contradictions.judge import Judge, Judgement
from abhi.recall.embedding import load_embedder

DEVELOPMENT = Path(__file__).parent.parent / "training" / "contradictions" / "development.tsv"


def share(name: str, found: list[bool]) -> None:
    print(f"{name}: {sum(found)} of {len(found)} ({sum(found) / max(len(found), 1):.1%})")


def is_raised(judgement: Judgement) -> bool:
    return judgement.is_conflict or judgement.verdict == "doubtful"


def measure_pairs(judge: Judge, path: Path, *, errors: bool) -> None:
    rows = [line.split("\t") for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    judged = list(zip(rows, judge.judge_all([(first, second) for _, first, second in rows]), strict=True))
    clashes, others = ([one for row, one in judged if row[0] == label] for label in ("contradiction", "compatible"))
    share("contradictions that become conflicts", [one.is_conflict for one in clashes])
    share("contradictions that become conflicts or suggestions", list(map(is_raised, clashes)))
    share("look-alikes that become conflicts", [one.is_conflict for one in others])
    share("look-alikes that hide a statement", [one.is_certain for one in others])
    share("look-alikes that become suggestions", [one.verdict == "doubtful" for one in others])
    share("contradictions that are certain", [one.is_certain for one in clashes])
    for (label, first, second), one in judged if errors else ():
        if one.is_conflict != (label == "contradiction"):
            print(label, one.verdict, first, second, one.reason, sep=" | ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="?", type=Path, default=DEVELOPMENT)
    parser.add_argument("--errors", action="store_true", help="list the pairs that were misjudged")
    parser.add_argument("--beam", type=Path, help="BEAM's conversations and questions, as gzipped JSON")
    arguments = parser.parse_args()
    judge = Judge(load_embedder())
    measure_pairs(judge, arguments.pairs, errors=arguments.errors)


if __name__ == "__main__":
    main()
