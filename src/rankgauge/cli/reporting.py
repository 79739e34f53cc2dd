"""The commands that write an HTML report: of saved results, and of the demo."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from rankgauge import compare, demo
from rankgauge.auditing.audit import audit_setup
from rankgauge.auditing.model import to_plain
from rankgauge.cli.comparing import show
from rankgauge.cli.printing import tell
from rankgauge.cli.saved import read_saved
from rankgauge.demo.faults import PLANTED
from rankgauge.errors import InputError
from rankgauge.placement.runner import Runner
from rankgauge.reports.page import write_report
from rankgauge.reports.plots import panels


def report_files(paths: Sequence[Path], output: Path, image_root: Path | None) -> None:
    tell("warning", write_report(read_saved(paths, output), output, image_root))
    print(f"Wrote {output}")


def _show_audit(one_model: Path, two_models: Path) -> None:
    with TemporaryDirectory() as pictures:
        (old, _), (new, setup) = demo.faulty_reid(Path(pictures))
        audit = audit_setup(setup, Runner(), ["map", "hit@1"])
        print(f"\n{PLANTED}\n{audit}")
        audit.notes.insert(0, f"{PLANTED} {demo.CREDIT}")
        new.details.audit = to_plain(audit)
        write_report(new, one_model)
        write_report([old, new], two_models)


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
    _show_audit(folder / "reid.html", folder / "diff.html")
    written = [*drawings, "report.html", "reid.html", "diff.html"]
    print("\nWrote", *(folder / name for name in written), sep="\n  ")
