"""Time and peak memory on synthetic collections, from features and with an empty cache.

python -m benchmarks.scale [IMAGESxTAGS]... [--keep FOLDER]
"""

import argparse
import json
import tempfile
from pathlib import Path

from annotator.cli.terminal import print_table
from benchmarks.measure import run_python
from benchmarks.synthetic import write_collection


def measure(size: str, folder: Path) -> list[str]:
    if folder.exists():
        raise SystemExit(f"{folder} exists; its cache would spoil the timings.")
    source = write_collection(folder, *map(int, size.split("x")))
    best, audit = (
        run_python("-m", "annotator", command, source, *options, home=folder / "home")
        for command, *options in (
            ("evaluate", "--method=best", "--json"),
            ("audit", f"--out={folder / 'audit.csv'}"),
        )
    )
    return [
        size,
        *(f"{s:.0f}" for s in (best.seconds, audit.seconds, best.seconds + audit.seconds)),
        *(f"{cost.gigabytes:.1f}" for cost in (best, audit)),
        f"{json.loads(best.output)[0]['f1']:.3f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["20000x290", "10000x1000", "100000x1000"])
    parser.add_argument("--keep", type=Path, help="leave the collections and their caches here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = [measure(size, (arguments.keep or Path(scratch)) / size) for size in arguments.sizes]
    print_table(
        ["synthetic images × tags", "best, s", "audit, s", "both", "best, GB", "audit, GB", "F1"],
        rows,
    )


if __name__ == "__main__":
    main()
