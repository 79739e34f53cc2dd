"""The `inspect` command."""

from dataclasses import asdict

from rankgauge.cli.options import Reading
from rankgauge.files.describe import describe
from rankgauge.files.reading import ReadOptions
from rankgauge.files.sources import Sources
from rankgauge.reports.markup import aligned


def inspect_file(source: str, split: str, reading: Reading) -> None:
    rows, command = describe(Sources(ReadOptions(**asdict(reading))), source, split)
    print(aligned([["key", "shape", "type", "looks like"], *([row.key or "-", *row[1:]] for row in rows)]))
    flags = ["--allow-pickle"] * reading.allow_pickle + ["--encoding", reading.encoding] * (
        reading.encoding != "utf-8"
    )
    print(f"\nrankgauge {command}", *flags)
