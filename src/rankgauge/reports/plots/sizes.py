"""Puts hash codes and real-valued features on one axis of size, to show what a compression costs."""

from rankgauge.reports.grouping import by_tags
from rankgauge.reports.plots.kind import PlotOptions
from rankgauge.reports.records import Record, values_of
from rankgauge.reports.selection import known_tags, tag_names
from rankgauge.result.tags import Tag

SIZES = ("bytes", "dim")
CODES = "codes"  # a tag that parts a method's binary codes from its features of the same size


def _with_size(record: Record, tag: str) -> Record:
    """Hash codes know their size without a tag."""
    if not (bits := record.result.bits):
        return record
    size = bits if tag == "dim" else -(-bits // 8)
    return record._replace(tags={tag: size} | record.tags)


def _settled_by(records: list[Record], tag: str, others: list[str]) -> bool:
    return all(len(values_of(group, tag)) == 1 for group in by_tags(records, others).values())


def along_size(records: list[Record], options: PlotOptions) -> list[Record]:
    """The records without the tags that only follow the size on the x axis, and would part its lines."""
    if (x := options.x) not in SIZES:
        return records
    records = [_with_size(record, x) for record in records]
    known = known_tags(records)
    named = [*tag_names(options.panels, known), *tag_names(options.lines, known), str(options.y)]
    points = ["method", x, *named]
    unnamed = [tag for tag in ("bits", *SIZES) if tag not in points]
    if "bits" in unnamed and not _settled_by(records, "bits", points):
        points.append(CODES)
        kinds: list[Tag] = ["binary" if record.result.bits else "real-valued" for record in records]
        records = [
            each._replace(tags={CODES: kind} | each.tags) for each, kind in zip(records, kinds, strict=True)
        ]
    following = [tag for tag in unnamed if _settled_by(records, tag, points)]
    return [
        record._replace(tags={tag: value for tag, value in record.tags.items() if tag not in following})
        for record in records
    ]
