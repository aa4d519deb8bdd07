"""Time and peak memory on synthetic collections, from features and with an empty cache.

python -m benchmarks.scale [IMAGESxTAGS]... [--keep FOLDER]
"""

import argparse
import json
import tempfile
from pathlib import Path

from annotator.terminal import print_table
from benchmarks.measure import run_python
from benchmarks.synthetic import write_collection


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["20000x290", "10000x1000", "100000x1000"])
    parser.add_argument("--keep", type=Path, help="write the collections here and leave them")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for size in arguments.sizes:
            folder = (arguments.keep or Path(scratch)) / size
            source = write_collection(folder, *map(int, size.split("x")))
            best = run_python("-m", "annotator", "evaluate", source, "--method=best", "--json")
            audit = run_python("-m", "annotator", "audit", source, "--out", folder / "audit.csv")
            rows.append(
                [
                    size,
                    *(f"{seconds:.0f}" for seconds in (best.seconds, audit.seconds)),
                    f"{max(best.gigabytes, audit.gigabytes):.1f}",
                    json.loads(best.output)[0]["f1"],
                ]
            )
            print(*rows[-1], flush=True)
    print_table(["synthetic images × tags", "best, s", "audit, s", "peak GB", "F1"], rows)


if __name__ == "__main__":
    main()
