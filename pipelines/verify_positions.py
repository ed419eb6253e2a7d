"""A refined mesh passes over most of its vertices. This sweeps them all, to see what that missed.

    python pipelines/verify_positions.py FILE...

Each file is a study or a part, as for benchmark_parts.py. It fails if any measure is more than
0.5% below its value over every vertex of the last mesh.
"""

import sys
from pathlib import Path

from benchmark_parts import tables_of

import lightweight
from lightweight._common.progress import Stages
from lightweight.workflow.analysis import analyse
from lightweight.workflow.answer import proven_answer
from lightweight.workflow.run import own_answer

LIMIT = 0.005


def shortfall(file: Path) -> float:
    study, stages = lightweight.Study.of(**tables_of(file)), Stages()
    answer = own_answer(study, stages).answer
    found = answer.findings
    every = proven_answer(analyse(study.model, answer.meshed, stages), None, every=True).findings
    names = sorted({name for name, _ in every.peaks})
    shares = {name: 1 - found.worst(name).value / every.worst(name).value for name in names}
    print(
        f"{file.name}: {len(found.positions):,} of {len(every.positions):,} positions;",
        ", ".join(f"{name} {-share:+.2%}" for name, share in shares.items()),
        flush=True,
    )
    return max(shares.values())


if __name__ == "__main__":
    sys.exit(int(max(shortfall(Path(name)) for name in sys.argv[1:]) > LIMIT))
