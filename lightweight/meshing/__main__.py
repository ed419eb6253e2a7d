"""Where a mesher's process starts: see `child.Child`."""

import sys

from lightweight.meshing.child import serve

if __name__ == "__main__":
    serve(sys.argv[1], float(sys.argv[2]))
