"""The commands that turn results into tables, plots and reports."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from rankgauge import demo
from rankgauge.atomic import check_outputs, write_text
from rankgauge.errors import InputError
from rankgauge.reports.compare import compare
from rankgauge.reports.comparison import Comparison
from rankgauge.reports.figures import check_format
from rankgauge.reports.methods import Methods
from rankgauge.reports.plots import panels
from rankgauge.reports.report import write_report
from rankgauge.result import Result, load

_TABLE_FORMATS = {".tex": Comparison.to_latex, ".md": Comparison.to_markdown, ".csv": Comparison.to_csv}


def _load_all(paths: Sequence[Path], output: Path | None) -> list[Result]:
    if not paths:
        raise InputError("Give one or more results, as saved with -o.")
    results = [load(path) for path in paths]
    check_outputs([output], paths)
    for path, result in zip(paths, results, strict=True):
        result.name = result.name or path.stem
    return results


def _methods(results: list[Result], trials: bool) -> Methods:
    methods: Methods = {}
    for result in results:
        methods.setdefault(str(result.name), []).append(result)
    repeated = [name for name, own in methods.items() if len({result.bits for result in own}) < len(own)]
    if repeated and not trials:
        raise InputError(
            f"Several results are named {repeated[0]!r}. Pass --trials if they are its trials, or give "
            "each its own --name."
        )
    if trials and len(methods) == len(results):  # Each is named after its own file: seed1, seed2, …
        return {re.sub(r"[\W\d_]+$", "", str(results[0].name)) or "trials": results}
    return methods


def _show(comparison: Comparison) -> None:
    best = r"(?<=  )\*([0-9.]+)\*"
    print(re.sub(best, " \033[1m\\1\033[0m ", str(comparison)) if sys.stdout.isatty() else comparison)


def compare_files(
    paths: Sequence[Path],
    metrics: list[str] | None,
    baseline: str | None,
    trials: bool,
    resamples: int,
    seed: int,
    output: Path | None,
) -> None:
    if output and output.suffix.lower() not in _TABLE_FORMATS:
        raise InputError(f"Cannot write {output}: a table's name must end in {', '.join(_TABLE_FORMATS)}.")
    methods = _methods(_load_all(paths, output), trials)
    comparison = compare(methods, metrics, baseline=baseline, resamples=resamples, seed=seed)
    if output:
        write_text(output, _TABLE_FORMATS[output.suffix.lower()](comparison))
    _show(comparison)


def plot_files(
    paths: Sequence[Path], kind: str, metric: str | None, direction: str | None, output: Path
) -> None:
    check_format(output)
    panels(_load_all(paths, output), kind, metric, direction).write(output)
    print(f"Wrote {output}")


def report_files(paths: Sequence[Path], output: Path) -> None:
    write_report(_load_all(paths, output), output)
    print(f"Wrote {output}")


def show_demo(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another with -o."
        ) from error
    print(demo.CREDIT)
    print("\nHashing: LSH against ITQ, 300 queries and 1,497 gallery items")
    codes = demo.hashing()
    _show(compare(codes, "map", resamples=2000))
    print("\nRe-identification: each digit is an identity, with three gallery images (CMC and mAP)")
    people = demo.reid()
    _show(compare(people, ["hit@1", "hit@5", "map"], resamples=2000))
    print("\nImage–text: the digits' top halves against their bottom halves")
    print(*demo.image_text())
    drawings = {
        "pr_radius.png": (codes, "pr_radius"),
        "pr_rank.png": (codes, "pr_rank"),
        "cmc.png": (people, "cmc"),
    }
    for name, (results, kind) in drawings.items():
        panels(results, kind).write(folder / name)
    write_report(codes, folder / "report.html")
    print("\nWrote", *(folder / name for name in [*drawings, "report.html"]), sep="\n  ")
