"""The `inspect` command."""

import shlex
from dataclasses import asdict

from rankgauge.cli.options import Reading
from rankgauge.files.describe import describe
from rankgauge.files.reading import ReadOptions
from rankgauge.files.sources import Sources
from rankgauge.io.markup import aligned


def inspect_file(source: str, split: str | None, reading: Reading) -> None:
    rows, command = describe(Sources(ReadOptions(**asdict(reading))), source, split)
    print(
        aligned(
            [
                ["key", "shape", "type", "looks like"],
                *(
                    [row.key or "-", " × ".join(map(str, row.shape)) or "scalar", row.dtype, row.looks_like]
                    for row in rows
                ),
            ]
        )
    )
    flags = []
    if reading.allow_pickle:
        flags.append("--allow-pickle")
    if reading.encoding != "utf-8":
        flags += ["--encoding", shlex.quote(reading.encoding)]
    for name, choice in (("header", reading.header), ("index-column", reading.index_column)):
        if choice is not None:
            flags.append(f"--{name}" if choice else f"--no-{name}")
    print(f"\nrankgauge {command}", *flags)
