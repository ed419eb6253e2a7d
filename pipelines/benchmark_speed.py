"""The whole `lightweight run` against one CalculiX case and against PARDISO brute force.

    python pipelines/benchmark_speed.py --parts FOLDER   # the folder that holds fertility.vtu
    python pipelines/benchmark_speed.py --only plate block --no-pardiso
    python pipelines/benchmark_speed.py --scaling 3 1 0.47 --plot scaling.png

Every program gets every core, and runs as its own process on a solid mesh that is kept as it is.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import meshio
import tomli_w

import lightweight
from lightweight._common import machine
from lightweight.samples import grids

PEER = Path(__file__).with_name("pardiso_peer.py")
CLAMP = {"plane": "xmin"}
RIM = [{"plane": side} for side in ("xmin", "xmax", "ymin", "ymax")]
# Each takes the size of its elements; at 1 it has about 130,000 unknowns.
GENERATED = {
    "plate": (lambda size: grids.block(52, 40, 2, size), RIM, 3),
    "block": (lambda size: grids.block(30, 14, 12, size), CLAMP, 3),
    "bracket": (lambda size: grids.angle(34, 52, 18, 3, size), CLAMP, 3),
}


def measure(*command, cwd):
    """Seconds, peak GB and output."""
    start = time.perf_counter()
    environment = os.environ | {"OMP_NUM_THREADS": str(machine.cores())}
    child = subprocess.Popen(command, cwd=cwd, env=environment, stdout=subprocess.PIPE, text=True)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status or "*ERROR" in output:
        raise RuntimeError(f"{command} failed:\n{output[-2000:]}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9, output


def write_study(folder, name, part, support, mesh=None, **load):
    tables = {
        "part": str(part),
        "units": "mm",
        "material": {"name": "steel_s235"},
        "mesh": mesh or {"refine": False},
        "support": {"where": support},
        "load": {"force": "100 N", "direction": "normal", **load},
    }
    (folder / f"{name}.toml").write_text(tomli_w.dumps(tables))


def save_mesh(part, path):
    meshio.write(path, meshio.Mesh(part.nodes, [("tetra10", part.elements)]))


def generate(folder, name, size=1.0):
    make, support, radius = GENERATED[name]
    save_mesh(make(size), path := folder / f"{name}.vtu")
    return path, support, radius


def ours(folder, study, *options):
    command = (sys.executable, "-m", "lightweight", "run", f"{study}.toml", "--out", study)
    return measure(*command, *options, cwd=folder)[:2]


def calculix(folder):
    lightweight.export(folder / "normal", folder / "worst.inp")
    return measure("ccx", "worst", cwd=folder)[:2]


def pardiso(folder):
    return json.loads(measure(sys.executable, PEER, "normal.toml", cwd=folder)[2])


def compare(folder, name, part, support, radius, options):
    for direction in ("normal", "any"):
        write_study(folder, direction, part, support, radius=radius, direction=direction)
    runs = {"normal": [], "calculix": [], "quick": [], "any": []}
    for _ in range(options.repeats):  # in turns, so that noise falls on all alike
        runs["quick"].append(ours(folder, "normal", "--quick"))
        runs["normal"].append(ours(folder, "normal"))
        runs["calculix"].append(calculix(folder))
        runs["any"].append(ours(folder, "any"))
    seconds = {key: statistics.median(t for t, _ in values) for key, values in runs.items()}
    result, one_case = lightweight.load(folder / "normal"), seconds["calculix"]
    print(f"{name}: {result.unknowns:,} unknowns, {result.positions:,} positions")
    print(f"  run       {seconds['normal']:.2f} s, {max(m for _, m in runs['normal']):.2f} GB")
    print("  stages    " + ", ".join(f"{k.lower()} {t:.2f}" for k, t in result.seconds.items()))
    print(f"  CalculiX  {one_case:.2f} s; the run takes {seconds['normal'] / one_case:.2f}x that")
    print(f"  --quick   {seconds['quick']:.2f} s, {seconds['quick'] / one_case:.2f}x CalculiX")
    print(f"  any       {seconds['any']:.2f} s, {seconds['any'] / seconds['normal']:.2f}x the run")
    if options.pardiso:
        peer = pardiso(folder)
        worst, total = peer.pop("worst"), sum(peer.values())
        parts = ", ".join(f"{k} {t:.1f}" for k, t in peer.items())
        print(f"  PARDISO   {total:.1f} s ({parts}), {total / seconds['normal']:.1f}x the run")
        print(f"  worst     {result.worst.stress_mpa:.6g} MPa; PARDISO, one way each: {worst:.6g}")


def scale(folder, options):
    print("| unknowns | positions | run, s | GB | CalculiX, s | GB |\n|---|---|---|---|---|---|")
    rows = []
    for size in options.scaling:
        part, support, radius = generate(folder, "plate", size)
        write_study(folder, "normal", part, support, radius=radius)
        mine, peer = ours(folder, "normal"), calculix(folder)
        result = lightweight.load(folder / "normal")
        rows.append((result.unknowns, *mine, *peer))
        figures = " | ".join(f"{value:.2f}" for value in (*mine, *peer))
        print(f"| {result.unknowns:,} | {result.positions:,} | {figures} |")
    if options.plot:
        plot(rows, options.plot)


def plot(rows, path):
    from matplotlib.figure import Figure

    unknowns, *columns = zip(*rows, strict=True)
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    for k, (axes, label) in enumerate(zip(figure.subplots(1, 2), ("seconds", "GB"), strict=True)):
        axes.loglog(unknowns, columns[k], "o-", label="Lightweight, the whole run")
        axes.loglog(unknowns, columns[k + 2], "s--", label="CalculiX, one position")
        axes.set(xlabel="unknowns", ylabel=label)
        axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--parts", type=Path)
    parser.add_argument("--only", nargs="+", default=["fertility", "plate", "block"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-pardiso", dest="pardiso", action="store_false")
    parser.add_argument("--scaling", type=float, nargs="+", help="the plate's element sizes")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        part, support, radius = generate(folder, "bracket", 2.5)
        for direction in ("normal", "any"):  # fills the cache of compiled kernels
            write_study(folder, "warm", part, support, radius=radius, direction=direction)
            ours(folder, "warm")
        if options.scaling:
            return scale(folder, options)
        for name in options.only:
            if name in GENERATED:
                compare(folder, name, *generate(folder, name), options)
            elif options.parts:
                statue = options.parts.resolve() / "fertility.vtu"
                compare(folder, name, statue, {"plane": "ymin", "depth": 4.33}, 10, options)


if __name__ == "__main__":
    main()
