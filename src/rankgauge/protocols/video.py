"""Text–video retrieval: MSR-VTT's 1k-A split and MSVD."""

from dataclasses import replace

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import owners
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, Places, count_warnings
from rankgauge.protocols.names import Items
from rankgauge.truth.base import Split
from rankgauge.truth.captions import caption_splits

_METRICS = ("hit@1", "hit@5", "hit@10", "median_rank", "mean_rank")


def media_splits(medium: str, count: int, texts: Array, medium_of_text: Array) -> list[Split]:
    """From texts to videos or audio clips, and back. The medium's first letter names the directions."""
    forward, backward = caption_splits(np.arange(count), texts, medium_of_text)
    return [
        replace(backward, direction=f"t2{medium[0]}", groups={medium: medium_of_text}, unit=medium),
        replace(forward, direction=f"{medium[0]}2t", groups={medium: np.arange(count)}, unit=medium),
    ]


def msrvtt(source: Annotations) -> Benchmark:
    path = source.file("MSRVTT_JSFUSION_test.csv")
    keys, videos, sentences = source.columns(path, "key", "video_id", "sentence")
    each = np.arange(len(Places(videos, path)))
    warnings = count_warnings("MSR-VTT 1k-A", {"videos": len(videos)}, (1000,))
    if repeats := len(sentences) - len(set(sentences)):
        warnings += (
            f"{repeats} of the {len(sentences):,} sentences repeat an earlier one, so they can tie from "
            "video to text. CLIP4Clip's code counts a tied match once at each tied rank, as if there were "
            "more videos. Here each video counts once, so v2t can differ a little from that code's figures.",
        )
    return Benchmark(
        Items(videos, "videos"),
        Items(keys, "sentences"),
        media_splits("video", len(videos), each, each),
        "one sentence per video",
        _METRICS,
        warnings=warnings,
    )


def msvd(source: Annotations) -> Benchmark:
    path = source.in_folder("test_list.txt")
    videos = list(Places(source.lines(path), path))
    captions = source.pickled(source.in_folder("raw-captions.pkl"))
    if not isinstance(captions, dict):
        raise source.foreign("it does not map videos to their sentences")
    if lacking := [video for video in videos if not isinstance(captions.get(video), list)]:
        raise source.foreign(f"it has no sentences of {lacking[0]!r}, which {path} lists")
    sentences = [own if isinstance(own, str) else " ".join(own) for v in videos for own in captions[v]]
    video_of_text = owners(np.array([len(captions[video]) for video in videos]))
    to_videos, to_texts = media_splits("video", len(videos), np.arange(len(sentences)), video_of_text)
    return Benchmark(
        Items(videos, "videos"),
        Items(sentences, "sentences", verbatim=True),
        [
            replace(to_videos, rules={"median": "lower"}),
            replace(to_texts, rules={"cmc": "identity", "ranks": "identities"}),
        ],
        "t2v takes the lower median, and v2t ranks videos by their best sentence",
        _METRICS,
        warnings=count_warnings("MSVD", {"videos": len(videos)}, (670,)),
    )
