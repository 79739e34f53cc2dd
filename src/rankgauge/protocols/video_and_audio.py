"""Protocols that match texts with videos (MSR-VTT, MSVD) or with sounds (AudioCaps, Clotho)."""

from dataclasses import replace

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import owners
from rankgauge.convention import Convention
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, NameIndex, count_warnings
from rankgauge.protocols.name_matching import BenchmarkItems, missing, rows_of
from rankgauge.truth.base import Split
from rankgauge.truth.captions import caption_splits

_VIDEO_METRICS = ("hit@1", "hit@5", "hit@10", "median_rank", "mean_rank")


def _both_directions(medium: str, count: int, texts: Array, medium_of_text: Array) -> list[Split]:
    """The splits from texts to videos or audio clips, and back: t2v and v2t, or t2a and a2t."""
    forward, backward = caption_splits(np.arange(count), texts, medium_of_text)
    return [
        replace(backward, direction=f"t2{medium[0]}", groups={medium: medium_of_text}, unit=medium),
        replace(forward, direction=f"{medium[0]}2t", groups={medium: np.arange(count)}, unit=medium),
    ]


def msrvtt(annotations: Annotations) -> Benchmark:
    path = annotations.file("MSRVTT_JSFUSION_test.csv")
    keys, videos, sentences = annotations.columns(path, "key", "video_id", "sentence")
    each = np.arange(len(NameIndex(videos, path)))
    warnings = count_warnings("MSR-VTT 1k-A", {"videos": len(videos)}, (1000,))
    if repeats := len(sentences) - len(set(sentences)):
        warnings += (
            f"{repeats} of the {len(sentences):,} sentences repeat an earlier one, so they can tie from "
            "video to text. CLIP4Clip's code counts a tied match once at each tied rank, as if there were "
            "more videos. Here each video counts once, so v2t can differ a little from that code's figures.",
        )
    return Benchmark(
        BenchmarkItems(videos, "videos"),
        BenchmarkItems(keys, "sentences"),
        _both_directions("video", len(videos), each, each),
        "one sentence per video",
        _VIDEO_METRICS,
        warnings=warnings,
    )


def msvd(annotations: Annotations) -> Benchmark:
    path = annotations.in_folder("test_list.txt")
    videos = list(NameIndex(annotations.lines(path), path))
    captions = annotations.pickled(annotations.in_folder("raw-captions.pkl"))
    if not isinstance(captions, dict):
        raise annotations.bad_file("it does not map videos to their sentences")
    if lacking := [video for video in videos if not isinstance(captions.get(video), list)]:
        raise annotations.bad_file(f"it has no sentences of {lacking[0]!r}, which {path} lists")
    sentences = [
        words if isinstance(words, str) else " ".join(words) for v in videos for words in captions[v]
    ]
    video_of_text = owners(np.array([len(captions[video]) for video in videos]))
    to_videos, to_texts = _both_directions("video", len(videos), np.arange(len(sentences)), video_of_text)
    return Benchmark(
        BenchmarkItems(videos, "videos"),
        BenchmarkItems(sentences, "sentences", verbatim=True),
        [
            replace(to_videos, rules={"median": "lower"}),
            replace(to_texts, rules={"cmc": "identity", "ranks": "identities"}),
        ],
        "t2v takes the lower median, and v2t ranks videos by their best sentence",
        _VIDEO_METRICS,
        warnings=count_warnings("MSVD", {"videos": len(videos)}, (670,)),
    )


def _audio_benchmark(
    annotations: Annotations, clip_of_text: list[str], texts: BenchmarkItems, title: str, real: int
) -> Benchmark:
    """`real` is the number of clips in the published data set."""
    clips = BenchmarkItems(list(dict.fromkeys(clip_of_text)), "clips")
    warnings = count_warnings(title, {"clips": len(clips), "captions": len(texts)}, (real, 5 * real))
    if annotations.query_names is not None:
        # Clips vanish from the web, so copies of a data set differ in which they have.
        rows = rows_of(clips, *annotations.query_names)
        absent = np.flatnonzero(rows < 0)
        if len(absent) == len(clips):
            raise missing(clips, absent, *annotations.query_names, annotations.protocol)
        if len(absent):
            warnings += (
                f"{len(absent)} of the {len(clips)} clips, such as {clips.names[absent[0]]!r}, are absent "
                "from the names, and were left out with their captions.",
            )
        clips = BenchmarkItems(
            [name for name, row in zip(clips.names, rows, strict=True) if row >= 0], "clips"
        )
    places = NameIndex(clips.names, title)
    kept = np.flatnonzero([clip in places for clip in clip_of_text])
    return Benchmark(
        clips,
        replace(texts, subsets=(kept,)),
        _both_directions("audio", len(clips), kept, np.array([places[clip_of_text[text]] for text in kept])),
        "a clip's own captions are relevant",
        ("hit@1", "hit@5", "hit@10", "hit@50", "map@10", "median_rank", "mean_rank"),
        Convention(ap_denominator="relevant", median="floor"),
        warnings,
    )


def audiocaps(annotations: Annotations) -> Benchmark:
    ids, clips, _ = annotations.columns(annotations.file("test.csv"), "audiocap_id", "youtube_id", "caption")
    if (given := annotations.query_names) is not None:
        # AudioSet's files put a Y before the id. An id may begin with a Y too, so it cannot just be cut off.
        spellings = clips, [f"Y{clip}" for clip in clips]
        clips = max(
            spellings,
            key=lambda names: int(np.sum(rows_of(BenchmarkItems(sorted(set(names)), "clips"), *given) >= 0)),
        )
    return _audio_benchmark(annotations, clips, BenchmarkItems(ids, "captions"), "AudioCaps", 975)


def clotho(annotations: Annotations) -> Benchmark:
    path = annotations.file("clotho_captions_evaluation.csv")
    clips, *columns = annotations.columns(path, "file_name", *(f"caption_{number}" for number in range(1, 6)))
    captions = [caption for row in zip(*columns, strict=True) for caption in row]
    clip_of_text = [str(clip) for clip in NameIndex(clips, path) for _ in columns]
    return _audio_benchmark(
        annotations, clip_of_text, BenchmarkItems(captions, "captions", verbatim=True), "Clotho", 1045
    )
