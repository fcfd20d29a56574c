"""Fuzz one target with atheris, under caps on time and memory.

python -m fuzz TARGET [libFuzzer's options, such as -max_total_time=600]
"""

import sys
import warnings
from functools import partial

import atheris

program, name, *options = sys.argv
warnings.simplefilter("ignore", FutureWarning)  # `re` warns of some patterns
caps = ["-max_total_time=60", "-timeout=10", "-rss_limit_mb=1024", "-max_len=256", "-len_control=0"]

with atheris.instrument_imports(include=["abhi", "waggle_cli"]):  # around the run too, as most parsers load on use
    from fuzz import targets

    targets.run(name, b"")  # makes the examples, which takes longer than an input may
    atheris.Setup([program, *caps, *options], partial(targets.run, name))
    atheris.Fuzz()
