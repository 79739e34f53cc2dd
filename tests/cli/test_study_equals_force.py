"""However its inputs or flags changed, a study that is run again saves and prints what --force does."""

import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest

from rankgauge.cli.commands.shared_flags import LEAVE_RESULT_ALONE
from rankgauge.reports import gather

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")]
IDS = np.arange(24) % 4
LABELLED = "retrieval --query x_{seed}.npy --query-labels"


@pytest.fixture
def study(cli, rng):
    """Runs a study, and gives whether it was up to date, and all that it printed and saved."""
    np.save("x_1.npy", np.eye(4)[IDS] + 0.5 * rng.normal(size=(24, 4)))
    np.save("ids.npy", IDS)

    def run(line):
        ran = cli(*line.split(), "-o", "out", "--json")
        assert ran.code == 0, ran.err
        (printed,) = json.loads(ran.out)["results"]
        return printed.pop("up_to_date"), (printed, Path(printed["output"]).read_text(encoding="utf-8"))

    return run


@pytest.fixture
def notices(study):
    """Checks that a change which gives another result is noticed, and that nothing else is."""

    def check(line, change):
        _, before = study(line)
        assert study(line) == (True, before)
        change()
        _, after = study(line)
        assert after == study(f"{line} --force")[1] != before

    return check


def point(link, target):
    Path(link).unlink(missing_ok=True)
    Path(link).symlink_to(Path(target).absolute())


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def test_other_contents_with_the_same_size_and_times(notices, monkeypatch):
    status, stat = Path("ids.npy").stat(), Path.stat
    monkeypatch.setattr(
        Path, "stat", lambda path, **more: status if path.name == "ids.npy" else stat(path, **more)
    )
    notices(f"{LABELLED} ids.npy", lambda: np.save("ids.npy", np.sort(IDS)))


def test_a_link_to_another_file(notices):
    np.save("sorted.npy", np.sort(IDS))
    point("link.npy", "ids.npy")
    notices(f"{LABELLED} link.npy", lambda: point("link.npy", "sorted.npy"))


@pytest.mark.parametrize("kind", ["link", "linked group", "virtual", "external"])
def test_hdf5_values_that_lie_in_another_file(kind, notices):
    def write(ids):
        ids.tofile("raw.bin")
        with h5py.File("store.h5", "w") as file:
            file["test/ids"] = ids

    write(IDS)
    with h5py.File("front.h5", "w") as file:
        if kind == "link":
            file["test/ids"] = h5py.ExternalLink("store.h5", "test/ids")
        elif kind == "linked group":
            file["test"] = h5py.ExternalLink("store.h5", "test")
        elif kind == "external":
            file.create_dataset("ids", IDS.shape, IDS.dtype, external="raw.bin")
        else:
            layout = h5py.VirtualLayout(IDS.shape, IDS.dtype)
            layout[:] = h5py.VirtualSource("store.h5", "test/ids", IDS.shape)
            file.create_virtual_dataset("ids", layout)
    notices(f"{LABELLED} front.h5", lambda: write(np.sort(IDS)))
    write(IDS)
    assert gather(["out"]).warnings[0].startswith("front.h5 has changed")


def place(metres):
    return f"@{metres}.0@0.0@.jpg"


@pytest.fixture
def places(study):
    """Four queries and 24 database images, of which the last twelve lie behind a link."""
    np.save("queries.npy", np.eye(4))
    touch(*(f"city/queries/{place(100 * n)}" for n in range(4)))
    touch(*(f"{'city/database' if n < 12 else 'disk'}/{n:02}{place(100 * IDS[n])}" for n in range(24)))
    point("city/database/more", "disk")
    return "protocol vpr --annotations city --query queries.npy --gallery x_{seed}.npy"


def test_an_image_renamed_behind_a_linked_folder(places, notices):
    notices(places, lambda: Path(f"disk/12{place(0)}").rename(f"disk/12{place(100)}"))
    Path(f"disk/12{place(100)}").rename(f"disk/12{place(0)}")
    assert gather(["out"]).warnings[0].startswith("city/database has changed")


def test_a_new_annotation_file_that_outranks_the_listing(places, notices):
    listed = "\n".join(place(100 * n) for n in (3, 2, 1, 0))
    notices(places, lambda: Path("city/queries_images_paths.txt").write_text(listed))


def test_a_linked_folder_whose_name_is_the_camera(notices):
    touch(*(f"cam{camera}/{IDS[n]}/{n:02}.jpg" for camera in (1, 2, 3) for n in range(24)))
    point("queries", "cam1")
    line = "reid --query x_{seed}.npy --gallery x_1.npy --query-names queries --gallery-names cam2"
    notices(line, lambda: point("queries", "cam3"))


def test_an_image_root_that_leads_elsewhere(notices):
    Path("names.txt").write_text("\n".join(f"{n}.jpg" for n in range(24)))
    touch("first/0.jpg", "second/0.jpg")
    point("root", "first")
    line = f"{LABELLED} ids.npy --query-names names.txt --keep-top 2 --image-root root"
    notices(line, lambda: point("root", "second"))


def test_images_that_appear_under_the_root(notices):
    Path("list.txt").write_text("".join(f"{n:02} {IDS[n]}\n" for n in range(24)))
    touch("root/other.jpg")
    line = "protocol vehicleid --annotations list.txt --features x_{seed}.npy --keep-top 2 --image-root root"
    notices(line, lambda: touch(*(f"root/image/{n:02}.jpg" for n in range(24))))


def test_a_folder_that_holds_a_link_to_itself(study):
    touch(*(f"images/{IDS[n]}_c{n % 3}_{n:02}.jpg" for n in range(24)))
    point("images/loop", "images")
    line = "reid --query x_{seed}.npy --query-names images"
    assert [study(line)[0] for _ in range(2)] == [False, True]


# For each flag of `retrieval` that the study below can take, a value other than its default.
CHANGES = """--metric=mrr --curve=cmc --confusion=0.5 --audit --keep-top=3 --name=other --tag=a=1
--group=site=ids.npy --image-root=out --index-base=1 --measure=dot --correction=nnn --preset=dcmh --ties=index
--ap-denominator=min --ap-integration=trapezoid --no-relevant=zero --no-hit=skip --empty-ball=skip
--gain=linear --precision-cutoff=fixed --median=lower --allow-pickle
--encoding=latin1 --header --no-header --index-column --no-index-column --query-names=ids.npy"""
LEAVES_ALONE = "--explain --claimed=50 --threads=1 --no-progress --progress"


@pytest.mark.parametrize("flag", CHANGES.split())
def test_a_flag_that_may_change_the_result_is_evaluated(flag, study):
    study(f"{LABELLED} ids.npy")
    assert not study(f"{LABELLED} ids.npy {flag}")[0]


@pytest.mark.parametrize("flag", LEAVES_ALONE.split())
def test_a_flag_that_leaves_the_result_alone_is_not(flag, study):
    study(f"{LABELLED} ids.npy -m map")
    line = f"{LABELLED} ids.npy -m map {flag}"
    assert study(line) == (True, study(f"{line} --force")[1])


def test_no_other_flag_is_thought_to_leave_the_result_alone():
    tried = {flag.partition("=")[0][2:].replace("-", "_") for flag in LEAVES_ALONE.split()}
    # The others say where to count and to write. Tests of clusters and devices show that they agree.
    others = {"json", "output", "force", "report", "save_run", "depth", "device", "scheduler"}
    assert set(LEAVE_RESULT_ALONE) - tried == others
