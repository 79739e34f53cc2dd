"""How names lead to rows, and what is refused."""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

import rankgauge as rg
from rankgauge.protocols.name_matching import BenchmarkItems, rows_of
from tests.protocols.cases import BY_NAME, FEATURE_CASES, MEASURES, each

pytestmark = pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")


def found(wanted, given, **more):
    return rows_of(BenchmarkItems(wanted, "images", **more), given, "names").tolist()


def check(case, scores, truth):
    result = rg.evaluate(scores, truth)
    case.check(result.metrics, result.trials)
    return result


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        ("cam1/0006/0012.jpg", "/data/sysu/cam1/0006/0012.jpg"),
        ("cam1/0006/0012.jpg", r"C:\sysu\cam1\0006\0012.JPG"),
        ("cam1/0006/0012.jpg", "./cam1/0006/0012"),
        ("CUHK01/0060000.png", "0060000.png"),
        ("0305011", "image/305011.jpg"),
        (391895, "val2014/COCO_val2014_000000391895.jpg"),
        (391895, "391895.0"),
        ("rain.loud.wav", "rain.loud"),
    ],
)
def test_a_name_matches_by_its_trailing_parts(wanted, given):
    assert found([wanted], ["other", given]) == [1]


@pytest.mark.parametrize("given", ["cam2/0006/0012.jpg", "xcam1/0006/0012.jpg", "cam1/0006/0120.jpg", ""])
def test_other_names_do_not(given):
    assert found(["cam1/0006/0012.jpg"], [given]) == [-1]


def test_the_closer_name_wins():
    assert found(["x.jpg", "a/x.jpg"], ["root/a/x.jpg", "root/x.jpg"]) == [1, 0]
    assert found(["x.jpg", "x.png"], ["root/x.png", "root/x.jpg"]) == [1, 0]
    assert found(["007", "7"], ["7", "007"], verbatim=True) == [1, 0]


def test_an_item_listed_twice_has_one_row_or_two():
    assert found(["a", "b", "a"], ["b", "a"]) == [1, 0, 1]
    assert found(["a", "b", "a"], ["a", "a", "b"]) == [0, 2, 1]


@pytest.mark.parametrize(
    ("wanted", "given"), [(["x"], ["a/x.jpg", "b/x.jpg"]), (["x"], ["x", "x"]), (["a/x", "b/x"], ["x.jpg"])]
)
def test_ambiguous_names_are_refused(wanted, given):
    with pytest.raises(rg.InputError, match="ambiguous"):
        found(wanted, given)


@each(FEATURE_CASES)
def test_features_of_the_wrong_length_are_refused(case):
    features = case.features()
    with pytest.raises(rg.InputError, match=rf"{len(features[0]) - 1} rows.*{len(features[0])} "):
        rg.evaluate(rg.Cosine(features[0][1:], *features[1:]), case.truth())


@pytest.mark.parametrize("name", ["sysu-mm01", "llcm", "prcc", "ltcc"])
def test_a_folder_gives_the_sorted_listing(name, tmp_path):
    case = BY_NAME[name]
    (features,), paths = case.features(), case.names()["names"].tolist()
    for path in [
        *paths,
        "train/001_1_c1_000001.png",
        "sketch/test/A/001/x.jpg",
        f"{Path(paths[0]).parent}/._x.jpg",
    ]:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    for file in Path(case.annotations).glob("*/test_id.txt") if case.annotations else []:
        (tmp_path / file.parent.name).mkdir()
        (tmp_path / file.parent.name / file.name).write_text(file.read_text())
    truth = rg.protocol(name, tmp_path)
    assert truth.query_names == truth.gallery_names == sorted(set(truth.query_names) & set(paths))
    check(case, rg.Cosine(features[[paths.index(own) for own in truth.query_names]]), truth)


def test_separate_arrays_may_hold_only_their_own_side():
    case = BY_NAME["ltcc"]
    (features,), paths = case.features(), case.names()["names"]
    sides = [np.char.startswith(paths, folder) for folder in ("query/", "test/")]
    query, gallery = ([Path(path).name for path in paths[side]] for side in sides)
    check(
        case, rg.Cosine(*(features[s] for s in sides)), case.truth(query_names=query, gallery_names=gallery)
    )

    case = BY_NAME["mars"]
    (features,), truth = case.features(), case.truth()
    queries = loadmat(f"{case.annotations}/query_IDX.mat")["query_IDX"].ravel() - 1
    check(case, rg.Euclidean(features[queries], features), truth)


def test_rows_that_no_split_needs_are_left_out(rng):
    case = BY_NAME["prcc"]
    (features,), paths = case.features(), case.names()["names"].tolist()
    more = [path.replace("rgb/", "sketch/") for path in paths] + ["rgb/train/092/A_cropped_rgb001.jpg"]
    features = np.vstack([rng.normal(size=(len(more), features.shape[1])), features])
    check(case, rg.Cosine(features), case.truth(names=[Path("/data/prcc", path) for path in more + paths]))


def test_ties_go_by_the_protocols_order_and_not_the_rows(rng):
    case = BY_NAME["mars"]
    codes, names = np.sign(case.features()[0][:, :4]), np.array(case.truth().query_names)
    order = rng.permutation(len(codes))
    shuffled = rg.evaluate(rg.Dot(codes[order]), case.truth(names=names[order]), "map")
    assert shuffled.metrics == rg.evaluate(rg.Dot(codes), case.truth(), "map").metrics


def test_missing_and_repeated_names_are_refused():
    case = BY_NAME["vehicleid"]
    names = case.truth().query_names
    with pytest.raises(rg.InputError, match=f"1 of the images.* missing from names, such as '{names[0]}'"):
        case.truth(names=names[1:])
    paths = BY_NAME["prcc"].names()["names"].tolist()
    with pytest.raises(rg.InputError, match="ambiguous"):
        rg.protocol("prcc", names=[*paths, f"copy/{paths[0].removesuffix('.jpg')}"])
    for name in ("sysu-mm01-matlab", "circo"):
        with pytest.raises(rg.InputError, match=r"needs the .*names"):
            rg.evaluate(rg.RankedLists([[0]]), rg.protocol(name, BY_NAME[name].annotations))


def test_one_array_needs_names_where_the_sides_differ():
    case = BY_NAME["msrvtt"]
    (videos, texts), truth = case.features(), case.truth()
    with pytest.raises(rg.InputError, match="of one array"):
        rg.evaluate(rg.Dot(videos), truth)
    check(case, rg.Dot(np.vstack([texts, videos])), case.truth(names=truth.gallery_names + truth.query_names))


def test_swapped_sides_are_named():
    case = BY_NAME["msvd"]
    with pytest.raises(rg.InputError, match="The rows must be the videos"):
        rg.evaluate(rg.Dot(*case.features()[::-1]), case.truth())


def test_named_landmark_queries_are_no_distractors():
    case = BY_NAME["revisitop"]
    (query, gallery), truth = case.features(), case.truth()
    names = truth.query_names + truth.gallery_names
    check(case, MEASURES[case.measure](np.vstack([query, gallery])), case.truth(names=names))


def test_absent_clips_are_left_out_with_or_without_their_texts():
    case = BY_NAME["clotho"]
    (clips, texts), names = case.features(), case.truth().query_names
    truth = case.truth(query_names=names[3:])
    expected = rg.evaluate(rg.Cosine(clips[3:], texts[15:]), rg.Captions(np.arange(len(texts) - 15) // 5))
    for given in (texts, texts[15:]):
        result = rg.evaluate(rg.Cosine(clips[3:], given), truth)
        assert (result["t2a/hit@1"], result["a2t/hit@5"]) == (expected["t2i/hit@1"], expected["i2t/hit@5"])
        assert any("3 of the 80 clips" in warning for warning in result.warnings)
