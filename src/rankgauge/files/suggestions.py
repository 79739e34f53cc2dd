"""The command that would evaluate a file's arrays. CAPITALS stand for what the file does not hold."""

import shlex
from pathlib import Path

from rankgauge.files.bundles import CROSS_MODAL, find_key
from rankgauge.files.contents import CODES, LABELS, Content, Described


def bundle_command(path: Path, rows: dict[str, Described]) -> str | None:
    def held(name: str) -> Described | None:
        key = find_key(rows, name, path)
        return None if key is None else rows.get(key) or rows.get(f"{key}.0")

    bundle, query = shlex.quote(str(path)), held("query") or held(CROSS_MODAL["i2t"][0])
    if held("matches") and (held("similarities") or held("distances") or held("features")):
        return f"verification {bundle}"
    if held("images") or held("image_of_text"):
        index = held("image_of_text")
        if index is None:
            return f"image-text {bundle} --captions CAPTIONS"
        return f"image-text {bundle} --index-base 1" if index.counts_from_one else f"image-text {bundle}"
    matrix = held("distances") or held("similarities")
    if not (query or held("ranked_lists") or (matrix and matrix.content is not Content.SORTED_SCORES)):
        return None
    looks, named = query.content if query else None, query.key.rpartition(".")[2] if query else ""
    two_sets = held("gallery_ids") or not (held("query_ids") or held("pairs"))
    if two_sets and (
        "query_ids" in rows
        or "q_pids" in rows
        or held("query_cameras")
        or named in ("query_f", "qf")
        or not query
    ):
        return f"reid {bundle}" + ("" if held("query_ids") else " --query-ids IDS --gallery-ids IDS")
    labels = "" if held("query_labels") or held("pairs") else " --query-labels LABELS --gallery-labels LABELS"
    if query and (looks in CODES or named not in ("query", "query_f", "qf")):
        return f"hashing {bundle}{_code_flags(looks)}{labels}"
    return f"retrieval {bundle}{labels}"


def _code_flags(content: Content | None) -> str:
    if content is Content.PACKED_CODES:
        return " --packed-bits BITS"
    return " --threshold 0.5" if content is Content.SIGMOIDS else ""


def array_command(path: Path, row: Described, several: bool) -> str:
    source = shlex.quote(f"{path}:{row.key}" if several else str(path))
    labels = "--query-labels LABELS --gallery-labels LABELS"
    if row.content in CODES:
        return f"hashing --query {source} --gallery GALLERY {labels}{_code_flags(row.content)}"
    if row.content in LABELS:
        return f"hashing --query QUERY --gallery GALLERY --query-labels {source} --gallery-labels LABELS"
    if row.content in (Content.WORDS, Content.IMAGE_NAMES):
        return f"reid --query QUERY --gallery GALLERY --query-names {source} --gallery-names NAMES"
    if row.content is Content.RANKED_LISTS:
        return f"retrieval --ranked-lists {source} {labels}"
    if row.content is Content.TABLES and row.shape[0] == 2:
        return f"image-text --images {source}:0 --texts {source}:1"
    return f"retrieval --query {source} --gallery GALLERY {labels}"
