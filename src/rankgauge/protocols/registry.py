"""Lists the protocols by name. To add one, write a function from `Annotations` to `Benchmark`."""

import csv
import re
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from rankgauge.errors import InputError, unknown
from rankgauge.files.loader import FileLoader
from rankgauge.files.reading import ReadOptions
from rankgauge.protocols.annotations import Annotations, GivenNames
from rankgauge.protocols.benchmark import Benchmark
from rankgauge.protocols.benchmark_truth import Protocol
from rankgauge.protocols.composed import circo, cirr, fashioniq, fashioniq_union
from rankgauge.protocols.images_and_texts import cuhk_pedes, eccv_caption
from rankgauge.protocols.landmarks_and_places import revisitop, vpr
from rankgauge.protocols.people_and_vehicles import ltcc, mars, mars_torchreid, prcc, vehicleid
from rankgauge.protocols.trec import trec
from rankgauge.protocols.video_and_audio import audiocaps, clotho, msrvtt, msvd
from rankgauge.protocols.visible_infrared import llcm, sysu, sysu_matlab
from rankgauge.truth.classes import as_names


class Entry(NamedTuple):
    """One protocol in `PROTOCOLS`."""

    read: Callable[[Annotations], Benchmark]
    annotations: str  # in words, for the list of protocols and for refusals


_MARS = "the folder info/, with tracks_test_info.mat and query_IDX.mat"
_FASHIONIQ = "the root, with captions/cap.*.val.json and image_splits/split.*.val.json"
PROTOCOLS = {
    "sysu-mm01": Entry(sysu, "the root, with exp/test_id.txt and cam1 to cam6"),
    "sysu-mm01-matlab": Entry(sysu_matlab, "the folder data_split/, with test_id.mat and rand_perm_cam.mat"),
    "llcm": Entry(llcm, "the root, with idx/test_id.txt, test_vis/ and test_nir/"),
    "vehicleid": Entry(vehicleid, "a test list, such as train_test_split/test_list_800.txt"),
    "mars": Entry(mars, _MARS),
    "mars-torchreid": Entry(mars_torchreid, _MARS),
    "prcc": Entry(prcc, "the root, with rgb/test/, unless the rows are named"),
    "ltcc": Entry(ltcc, "the root, with query/ and test/, unless the rows are named"),
    "cuhk-pedes": Entry(cuhk_pedes, "reid_raw.json, ICFG-PEDES.json or RSTPReid's data_captions.json"),
    "revisitop": Entry(revisitop, "gnd_roxford5k.pkl or gnd_rparis6k.pkl, or the same as .mat"),
    "eccv-caption": Entry(eccv_caption, "that package's data/, with coco_test_ids.npy and six JSON files"),
    "cirr": Entry(cirr, "the root, with captions/cap.rc2.val.json (or test1) and image_splits/"),
    "fashioniq": Entry(fashioniq, _FASHIONIQ),
    "fashioniq-union": Entry(fashioniq_union, _FASHIONIQ),
    "circo": Entry(circo, "annotations/val.json, or test.json"),
    "msrvtt": Entry(msrvtt, "MSRVTT_JSFUSION_test.csv"),
    "msvd": Entry(msvd, "the folder with test_list.txt and raw-captions.pkl"),
    "audiocaps": Entry(audiocaps, "AudioCaps' test.csv"),
    "clotho": Entry(clotho, "clotho_captions_evaluation.csv"),
    "vpr": Entry(vpr, "the root, with queries/ and database/, unless the rows are named"),
    "trec": Entry(trec, "a qrels file, whose lines are like '301 0 doc7 2'"),
}
WITH_TEST_SPLIT = ("circo", "cirr")
_SPLITS = {"val": "val", "test": "test", "test1": "test"}  # The last is what CIRR calls it.
_PLAIN_REID = re.compile(r"market(1501)?|msmt(17)?(v[12])?|duke(mtmc)?(reid)?|regdb|veri(776)?")


def checked_name(name: object) -> str:
    if str(name).lower() in PROTOCOLS:
        return str(name).lower()
    if _PLAIN_REID.fullmatch(re.sub("[-_ ]", "", str(name).lower())):
        raise InputError(
            f"{name} needs no protocol: use `rankgauge reid` or rg.Identities. The manual's page "
            "of benchmarks has the command."
        )
    raise unknown("protocol", name, PROTOCOLS)


def given_names(names: Any, argument: str) -> GivenNames:
    if isinstance(names, str | PathLike):
        raise InputError(f"{argument} must be a list with a name for each row, not the one name {names!r}.")
    if not hasattr(names, "shape") and hasattr(names, "__iter__"):
        names = [str(name) if isinstance(name, PathLike) else name for name in names]
    return GivenNames([str(name) for name in as_names(names, argument).tolist()], argument)


def open_protocol(
    name: str,
    annotations: str | PathLike[str] | None,
    loader: FileLoader,
    query_names: GivenNames | None,
    gallery_names: GivenNames | None,
    radius: float | None = None,
    split: str | None = None,
) -> Protocol:
    """Read a protocol. `loader` records each file and folder that this opens."""
    name = checked_name(name)
    if radius is not None and name != "vpr":
        raise InputError(f"Only the protocol vpr takes a radius. Leave it out for {name}.")
    if split is not None and name not in WITH_TEST_SPLIT:
        raise InputError(
            f"Only the protocols circo and cirr have a choice of split. Leave it out for {name}."
        )
    if split not in (None, *_SPLITS):
        raise unknown("split", split, _SPLITS)
    path = None if annotations is None else Path(annotations).expanduser()
    files = Annotations(
        name,
        PROTOCOLS[name].annotations,
        path,
        loader,
        query_names,
        gallery_names,
        radius,
        split and _SPLITS[split],
    )
    if path is not None:
        files.root()  # A wrong path is refused even where names make it needless.
    try:
        benchmark = PROTOCOLS[name].read(files)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, csv.Error) as error:
        # Protocols check only the top level of a file. A wrong layout deeper down fails in one of these ways.
        found = f"it has no {error}" if isinstance(error, KeyError) else f"it has another layout ({error})"
        raise files.bad_file(found) from error
    return Protocol(benchmark, files)


def protocol(
    name: str,
    annotations: str | PathLike[str] | None = None,
    *,
    names: Any = None,
    query_names: Any = None,
    gallery_names: Any = None,
    radius: float | None = None,
    split: str | None = None,
) -> Protocol:
    """Read a benchmark's official protocol from the data set's files.

    Parameters
    ----------
    name : str
        Such as "sysu-mm01", "eccv-caption" or "trec". The command `rankgauge protocol` lists them all.
    annotations : str or path, optional
        The data set's file or folder, as downloaded.
    names : list of str, path or int, optional
        What each row is, where one array of features serves both sides. Rows may come in any order, and
        those that no split needs are left out.
    query_names, gallery_names : the same, optional
        For the scores' rows and their columns. With texts, the media are the rows.
    radius : float, optional
        Only for "vpr": within how many metres an image is relevant. The default is 25.
    split : str, optional
        Only for "circo" and "cirr": "val" or "test". The default is that of the file given, or else "val".
        A test split has no answers, so it serves `top_k` but not `evaluate`.

    Returns
    -------
    truth
        It brings the benchmark's splits, trials, convention and default metrics. Its `query_names` and
        `gallery_names` say what to embed, in the order that is assumed without names. One with a single
        direction and gallery also takes a `Run`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("qrels.txt").write_text("301 0 d7 1")
    >>> trec = rg.protocol("trec", "qrels.txt", gallery_names=["d2", "d7"])
    >>> rg.evaluate(rg.Similarities([[0.9, 0.4]]), trec)["mrr"]
    0.5
    """
    if annotations is not None and not isinstance(annotations, str | PathLike):
        raise InputError(f"annotations must be a path, not a {type(annotations).__name__}.")
    if names is not None and (query_names is not None or gallery_names is not None):
        raise InputError("Give either names, or query_names and gallery_names.")
    both = None if names is None else given_names(names, "names")
    query = both if query_names is None else given_names(query_names, "query_names")
    gallery = both if gallery_names is None else given_names(gallery_names, "gallery_names")
    return open_protocol(name, annotations, FileLoader(ReadOptions()), query, gallery, radius, split)
