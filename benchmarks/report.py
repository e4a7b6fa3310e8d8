"""What the benchmarks share: their arguments, the clock, and the pages of results."""

import argparse
import time
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
NOTES = Path(__file__).with_name("README.md")


def arguments(description, *folders):
    helps = {
        "folder": "the folder with data/, tables/ and ordered/",
        "data": "the folder with letter.npz and the other UCI tables",
        "fashion": "the folder with Fashion-MNIST's four .gz files",
    }
    parser = argparse.ArgumentParser(description=description)
    for name in folders:
        parser.add_argument(name, type=Path, help=helps[name])
    return parser.parse_args()


def best_times(calls, repeats):
    """Run the calls in turn, so that a slow spell hits all, and keep their best."""
    times = [[] for _ in calls]
    for _ in range(repeats):
        for call, seconds in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - start)
    return [min(seconds) for seconds in times]


def fitting(model, split):
    return lambda: model.fit(split.X_train, split.y_train)


def test_error(model, split):
    """In percent."""
    return 100 * (1 - model.score(split.X_test, split.y_test))


def figures(value):
    """To two significant figures, with no exponent."""
    return f"{float(f'{value:.2g}'):g}"


def publish(name, header, rows):
    """Print a table, and put it between its two markers in the pages that have them."""
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    lines.insert(1, "|---|" + "--:|" * (len(header) - 1))
    table = "\n".join(lines)
    print(table, end="\n\n", flush=True)
    start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
    for page in [DOCS.parent / "README.md", NOTES, *DOCS.glob("*.md")]:
        before, found, rest = page.read_text("utf-8").partition(start)
        if found:
            after = rest.partition(end)[2]
            page.write_text(f"{before}{start}\n\n{table}\n\n{end}{after}", "utf-8")
