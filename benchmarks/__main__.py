"""`python -m benchmarks [NAME...]` runs each bench_NAME.py, whose `run(folder)` yields rows, and prints one table."""

import importlib
import sys
import tempfile
from pathlib import Path


def shown(value, unit):
    if unit == "s":
        return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"
    return f"{value:.3g} {unit}" if value < 999.5 else f"{value:,.0f} {unit}"


def main():
    names = sys.argv[1:] or sorted(file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*"))
    print("| Work | Sidechain | Peer or limit | Its figure | Ratio | Target |\n|---|---|---|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            for row in importlib.import_module(f"benchmarks.bench_{name}").run(Path(folder)):
                ratio = row.theirs / row.ours
                cells = [row.work, shown(row.ours, row.unit), row.peer, shown(row.theirs, row.unit), f"{ratio:.2f}x"]
                print(
                    f"| {' | '.join(cells)} | {row.target:.3g}x{'' if ratio >= row.target else ', missed'} |",
                    flush=True,
                )


main()
