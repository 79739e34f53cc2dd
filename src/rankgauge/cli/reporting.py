"""The commands that write an HTML report: of saved results, and of the demo."""

from collections.abc import Sequence
from pathlib import Path

from rankgauge import demo
from rankgauge.cli.comparing import show
from rankgauge.cli.saved import print_warnings, read_saved
from rankgauge.errors import InputError
from rankgauge.reports.compare import compare
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.plots import panels
from rankgauge.reports.report import write_report


def report_files(paths: Sequence[Path], output: Path) -> None:
    saved = read_saved(paths, output)
    write_report(saved.methods, output)
    print_warnings([*saved.warnings, *mixing_warnings(saved.methods)])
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
    show(compare(codes, "map", resamples=2000))
    print("\nRe-identification: each digit is an identity, with three gallery images (CMC and mAP)")
    people = demo.reid()
    show(compare(people, ["hit@1", "hit@5", "map"], resamples=2000))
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
