"""Text–audio retrieval: AudioCaps and Clotho."""

from dataclasses import replace

import numpy as np

from rankgauge.convention import Convention
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, Places, count_warnings
from rankgauge.protocols.names import Items, missing, rows_of
from rankgauge.protocols.video import media_splits


def _benchmark(
    source: Annotations, clip_of_text: list[str], texts: Items, title: str, real: int
) -> Benchmark:
    clips = Items(list(dict.fromkeys(clip_of_text)), "clips")
    warnings = count_warnings(title, {"clips": len(clips), "captions": len(texts)}, (real, 5 * real))
    if source.query_names is not None:
        # Clips vanish from the web, so copies of a data set differ in which they have.
        rows = rows_of(clips, *source.query_names)
        absent = np.flatnonzero(rows < 0)
        if len(absent) == len(clips):
            raise missing(clips, absent, *source.query_names, source.protocol)
        if len(absent):
            warnings += (
                f"{len(absent)} of the {len(clips)} clips, such as {clips.names[absent[0]]!r}, are absent "
                "from the names, and were left out with their captions.",
            )
        clips = Items([name for name, row in zip(clips.names, rows, strict=True) if row >= 0], "clips")
    places = Places(clips.names, title)
    kept = np.flatnonzero([clip in places for clip in clip_of_text])
    return Benchmark(
        clips,
        replace(texts, subsets=(kept,)),
        media_splits("audio", len(clips), kept, np.array([places[clip_of_text[text]] for text in kept])),
        "a clip's own captions are relevant",
        ("hit@1", "hit@5", "hit@10", "hit@50", "map@10", "median_rank", "mean_rank"),
        Convention(ap_denominator="relevant", median="floor"),
        warnings,
    )


def audiocaps(source: Annotations) -> Benchmark:
    ids, clips, _ = source.columns(source.file("test.csv"), "audiocap_id", "youtube_id", "caption")
    if (given := source.query_names) is not None:
        # AudioSet's files put a Y before the id. An id may begin with a Y too, so it cannot just be cut off.
        spellings = clips, [f"Y{clip}" for clip in clips]
        clips = max(
            spellings, key=lambda names: int(np.sum(rows_of(Items(sorted(set(names)), "clips"), *given) >= 0))
        )
    return _benchmark(source, clips, Items(ids, "captions"), "AudioCaps", 975)


def clotho(source: Annotations) -> Benchmark:
    path = source.file("clotho_captions_evaluation.csv")
    clips, *columns = source.columns(path, "file_name", *(f"caption_{number}" for number in range(1, 6)))
    captions = [caption for row in zip(*columns, strict=True) for caption in row]
    clip_of_text = [str(clip) for clip in Places(clips, path) for _ in columns]
    return _benchmark(source, clip_of_text, Items(captions, "captions", verbatim=True), "Clotho", 1045)
