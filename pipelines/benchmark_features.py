"""Every feature but the proof, through the command line and through Python, small and large.

    python pipelines/benchmark_features.py
    python pipelines/benchmark_features.py --only design export --small

A command is timed as a whole process. A call is timed once its libraries are loaded, as in a
notebook. Each starts with an empty mesh cache and output folder.
"""

import argparse
import os
import runpy
import shutil
import sys
import tempfile
import time
from contextlib import chdir
from functools import cache, partial
from pathlib import Path

import numpy as np
import trimesh
from benchmark_speed import CLAMP, measure, save_mesh, write_study
from netgen import occ

import lightweight
from lightweight import batch, design, report, screening, tuning
from lightweight.meshing.cad import tessellate
from lightweight.samples import grids
from lightweight.surface import prepare

HERE = Path()


def lug(holes):
    """A filleted bar on a wall plate, with a row of holes."""
    length = 30 + 22 * holes
    shape = occ.Box((0, -25, -20), (7, 25, 20)) + occ.Box((7, -14, -4), (length, 14, 4))
    root = [e for e in shape.edges if abs(e.center.x - 7) + max(abs(e.center.y) - 15, 0) < 1e-6]
    shape = shape.MakeFillet([e for e in root if abs(e.center.z) < 5], 3)
    for k in range(holes):
        shape -= occ.Cylinder((38 + 22 * k, 0, -5), occ.Z, r=6, h=10)
    return shape


@cache
def cad_study(suffix, large, refine):
    name, shape = f"lug-{suffix}-{large}-{refine}", lug(12 if large else 1)
    if suffix == "step":
        shape.WriteStep(f"{name}.step")
    else:
        facets = tessellate(shape)
        trimesh.Trimesh(facets.vertices, facets.triangles).export(f"{name}.stl")
    finer = {"accuracy": 0.004} if refine else {"size": 1.5}
    mesh = {"refine": refine} | (finer if large else {})
    write_study(HERE, name, f"{name}.{suffix}", CLAMP, mesh, radius=6)
    return f"{name}.toml"


@cache
def solid_study(size):
    name = f"channel-{size}"
    part = grids.channel(150, 36, 24, 3, size)
    save_mesh(part, HERE / f"{name}.vtu")
    write_study(HERE, name, f"{name}.vtu", CLAMP, radius=7)
    return f"{name}.toml", f"{part.nodes.size:,} unknowns"


@cache
def solved(large):
    study, size = solid_study(1.5 if large else 6)
    lightweight.run(study, f"solved-{large}")
    return f"solved-{large}", size


# Each feature gives a word on its input, the command's arguments (if it has one), and the call.


def meshing(suffix, large):
    study = cad_study(suffix, large, refine=False)
    size = f"{lightweight.check(study).unknowns:,} unknowns"
    return size, ["check", study, "--out", "out"], lambda: lightweight.check(study, "out")


def refinement(large):
    study = cad_study("step", large, refine=True)
    steps = lightweight.run(study).convergence
    size = f"{len(steps)} meshes, to {steps[-1].unknowns:,} unknowns"
    return size, ["run", study, "--out", "out"], lambda: lightweight.run(study, "out")


def eigenbasis(large):
    model = lightweight.read_study(solid_study(6)[0]).model
    positions = prepare(model, grids.channel(150, 36, 24, 3, 0.75 if large else 4)).positions()
    return f"{len(positions):,} positions", None, lambda: screening.eigenbasis(positions, 40)


def designing(large):
    rows, columns, runs = (300_000, 24, 60) if large else (300, 6, 15)
    pool = np.random.default_rng(7).standard_t(5, (rows, columns))
    np.savetxt("pool.csv", pool, "%.6g", ",")
    command = ["design", "pool.csv", "-k", str(runs)]
    return f"{runs} of {rows:,} × {columns}", command, lambda: design.select(pool, runs)


def comparing(large):
    study, size = solid_study(2 if large else 6)
    return size, ["compare", study, "--out", "out"], lambda: lightweight.compare(study, "out")


def reporting(large):
    folder, size = solved(large)
    return size, None, lambda: report.save(lightweight.load(folder), Path("out"))


def exporting(large):
    folder, size = solved(large)
    command = ["export", folder, "--to", "out/worst.inp"]
    return size, command, lambda: lightweight.export(folder, "out/worst.inp")


def batching(large):
    folder, count = Path(f"library-{large}"), 100 if large else 4
    folder.mkdir(exist_ok=True)
    for k, spans in enumerate(np.random.default_rng(7).uniform(0.7, 1.3, (count, 3))):
        save_mesh(grids.angle(*spans * (40, 60, 24), 5, size=5), folder / f"{k}.vtu")
    study = solid_study(6)[0]
    command = ["batch", str(folder), "--study", study, "--out", "out"]
    return f"{count} parts", command, lambda: batch.run(folder, study, "out")


def tune(large):
    study, size = solid_study(3 if large else 6)
    command = ["tune", "screening", study, "--out", "out"]
    return size, command, lambda: tuning.tune_screening(study, "out")


def lightening(large):
    """The example of docs/tuning.md, with one of its sizes free or all three."""
    example = Path(__file__).resolve().with_name("lightweighting")
    maker, study = f"{example / 'bracket.py'}:bracket", example / "study.toml"
    free = dict([("root", (6, 11)), ("tip", (1.5, 8)), ("nose", (15, 30))][: 3 if large else 1])
    budget = 20 if large else 5
    command = ["tune", "mass", maker, "--study", str(study), "--budget", str(budget)]
    command += ["--out", "out", *(f"--vary={name}={a}:{b}" for name, (a, b) in free.items())]
    bracket = runpy.run_path(str(example / "bracket.py"))["bracket"]
    call = partial(tuning.tune_mass, bracket, free, study, "out", budget=budget)
    return f"{len(free)} of 3 sizes, {budget} trials", command, call


FEATURES = {
    "mesh-stl": lambda large: meshing("stl", large),
    "mesh-step": lambda large: meshing("step", large),
    "refine": refinement,
    "eigenbasis": eigenbasis,
    "design": designing,
    "compare": comparing,
    "report": reporting,
    "export": exporting,
    "batch": batching,
    "tune-screening": tune,
    "tune-mass": lightening,
}


def from_scratch(work):
    """Seconds."""
    for folder in ("cache", "out"):
        shutil.rmtree(folder, ignore_errors=True)
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def row(name, large):
    size, command, call = FEATURES[name](large)
    if not large:
        from_scratch(call)  # loads the libraries and the kernels
    python, shell = f"{from_scratch(call):.2f}", ""
    if command:
        program = (sys.executable, "-m", "lightweight", *command)
        shell = f"{from_scratch(lambda: measure(*program, cwd=HERE)):.2f}"
    print(f"| {name} | {size} | {shell} | {python} |", flush=True)


def tabulate(description, names, header, print_row):
    """Print the rows that the command line asks for, working in a scratch folder."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    options = parser.parse_args()
    print(header)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["LIGHTWEIGHT_CACHE"] = str(Path("cache").resolve())
        for name in options.only:
            for large in (False,) if options.small else (False, True):
                print_row(name, large)


if __name__ == "__main__":
    header = "| feature | input | command, s | Python, s |\n|---|---|--:|--:|"
    tabulate(__doc__, FEATURES, header, row)
