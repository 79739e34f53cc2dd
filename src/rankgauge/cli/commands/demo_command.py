"""`rankgauge demo`: tables, plots and reports of the evaluations in the package `demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from rankgauge.cli.commands.shared_flags import MOST_USED, flag


def demo(
    *,
    output: Annotated[
        Path, flag(MOST_USED, "The folder for its plots and reports.", "--output", "-o")
    ] = Path("rankgauge-demo"),
) -> None:
    from rankgauge import compare
    from rankgauge import demo as digits
    from rankgauge.cli.output_paths import make_folder
    from rankgauge.cli.printing import print_comparison
    from rankgauge.demo.faults import PLANTED
    from rankgauge.reports.page import write_report
    from rankgauge.reports.plots import panels

    make_folder(output)
    print(digits.CREDIT)
    print("\nHashing: LSH against ITQ, 300 queries and 1,497 gallery items")
    codes = digits.hashing()
    print_comparison(compare(codes, "map", resamples=2000))
    print("\nRe-identification: each digit is an identity, with three gallery images (CMC and mAP)")
    people = digits.reid()
    print_comparison(compare(people, ["hit@1", "hit@5", "map"], resamples=2000))
    print("\nImage–text: the digits' top halves against their bottom halves")
    print(*digits.image_text())

    plotted = {"pr_radius": codes, "pr_rank": codes, "cmc": people}
    for kind, results in plotted.items():
        panels(results, kind).write(output / f"{kind}.png")
    write_report(codes, output / "report.html")
    with TemporaryDirectory() as pictures:
        weak, better, audit = digits.faulty_reid(Path(pictures))
        print(f"\n{PLANTED}\n{audit}")
        write_report(better, output / "reid.html")
        write_report([weak, better], output / "diff.html")
    written = [*(f"{kind}.png" for kind in plotted), "report.html", "reid.html", "diff.html"]
    print("\nWrote", *(output / name for name in written), sep="\n  ")
