"""Mesh each file at default settings, and print a table: python meshes/measure.py FILE..."""

import os
import sys
import tempfile
from pathlib import Path

from lightweight.io import read_part
from lightweight.meshing import mesh
from lightweight.meshing.simplices import quality, volumes


def main(paths):
    print("| file | unknowns | volume | least quality |\n|---|---|---|---|")
    for path in paths:
        part = mesh(read_part(path)).part
        elements = part.nodes[part.elements]
        print(
            f"| {path.name} | {part.nodes.size:,} "
            f"| {volumes(elements).sum():,.6g} | {quality(elements).min():.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        os.environ.setdefault("LIGHTWEIGHT_CACHE", empty)
        main(map(Path, sys.argv[1:]))
