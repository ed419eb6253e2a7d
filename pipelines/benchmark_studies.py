"""Each kind of study through the command line, Python and a batch, on a small and a large mesh.

    python pipelines/benchmark_studies.py
    python pipelines/benchmark_studies.py --only buckling resting --small

The mesh is kept as it is, so the rows differ only in the work that their kind of study adds.
The batch has this one part. Every run writes its report, and all three must give one safety factor.
"""

import csv
import sys
from functools import partial
from pathlib import Path

import meshio
import numpy as np
import tomli_w
from benchmark_features import from_scratch, tabulate
from benchmark_speed import measure, save_mesh

import lightweight
from lightweight._common.study_file import merged
from lightweight.samples import grids

TOP, DOWN = {"plane": "zmax"}, [0, 0, -1]
FOOT = {"force": "200 N", "radius": 7, "direction": DOWN, "where": TOP}
PLAIN = {
    "units": "mm",
    "material": {"name": "steel_s235"},
    "mesh": {"refine": False},
    "support": {"where": {"plane": "xmin"}},
    "load": {"force": "200 N", "radius": 7, "direction": "normal"},
}
PRINT = {"young": "2300 MPa", "poisson": 0.35, "strength": "45 MPa", "strength_across": "15 MPa"}
SMALL, LARGE = 7, 2.4  # element sizes


def angle(path, size):
    save_mesh(grids.angle(45, 70, 28, 7, size), path)


def channel(path, size):
    save_mesh(grids.channel(170, 32, 22, 0.8, 1.3 * size), path)


def two_bodies(path, size):
    """Two bars end to end."""
    root, tip = grids.block(50, 28, 12, size), grids.block(45, 28, 12, size)
    nodes = np.vstack([root.nodes, tip.nodes + np.array([50, 0, 0])])
    elements = np.vstack([root.elements, tip.elements + len(root.nodes)])
    meshio.write(path, meshio.Mesh(nodes, [("tetra10", elements)]))


def table(path, size):
    def wood(x, y, z):
        return (z > 30) | ((abs(x - 30) > 22) & (abs(y - 25) > 17))

    save_mesh(grids.bricks([0, 8, 52, 60], [0, 8, 42, 50], [0, 30, 36], size, wood), path)


# Each kind has a part, what it changes in the plain study, and options of the run.
KINDS = {
    "normal force": (angle, {}, {}),
    "any direction": (angle, {"load": {"direction": "any"}}, {}),
    "quick": (angle, {}, {"quick": True}),
    "deflection limit": (angle, {"limits": {"deflection": 0.2}}, {}),
    "buckling": (channel, {"load": {"direction": "any"}}, {}),
    "two forces": (
        angle,
        {
            "load": [FOOT | {"name": "left"}, FOOT | {"name": "right"}],
            "case": {"name": "both", "loads": {"left": 1, "right": 1}, "apart": 20},
        },
        {},
    ),
    "resting": (
        table,
        {"support": {"kind": "resting", "where": {"plane": "zmin"}}, "load": FOOT},
        {},
    ),
    "assembly": (
        two_bodies,
        {"material": [{"name": "steel_s235"}, {"name": "aluminium_6061_t6", "at": [70, 14, 6]}]},
        {},
    ),
    "printed": (angle, {"material": PRINT | {"name": None, "build_direction": [0, 0, 1]}}, {}),
    "calculix": (angle, {"solver": {"name": "calculix"}}, {}),
}


def row(kind, large):
    make, changes, options = KINDS[kind]
    make("part.vtu", LARGE if large else SMALL)
    Path("study.toml").write_text(tomli_w.dumps(merged(PLAIN, changes) | {"part": "part.vtu"}))
    program = partial(measure, sys.executable, "-m", "lightweight", cwd=Path())
    flags = ["--out", "out", *(f"--{name}" for name in options)]
    call = partial(lightweight.run, "study.toml", "out", **options)
    if not large:
        from_scratch(call)  # loads the libraries and the kernels

    python = from_scratch(call)
    result = lightweight.load("out")
    command = from_scratch(lambda: program("run", "study.toml", *flags))
    factors = [lightweight.load("out").safety_factor]
    batch = from_scratch(lambda: program("batch", "part.vtu", "--study", "study.toml", *flags))
    (summary,) = csv.DictReader(Path("out/summary.csv").read_text("utf-8").splitlines())
    factors.append(float(summary["safety_factor"]))
    np.testing.assert_allclose(factors, result.safety_factor, rtol=1e-3)
    times = " | ".join(f"{seconds:.1f}" for seconds in (python, command, batch))
    print(f"| {kind} | {result.unknowns:,} | {times} |", flush=True)


if __name__ == "__main__":
    header = "| Study | Unknowns | Python, s | Command, s | Batch, s |\n|---|--:|--:|--:|--:|"
    tabulate(__doc__, KINDS, header, row)
