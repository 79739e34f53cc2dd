"""Reads HDF5 files, and follows their links to other files."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.files.reading import StoredArray, StoredArrays, as_rectangle, check_claim, refused_entry

# Given a group or data set and its name for messages: its entry, or None for a group to look inside.
EntryMaker = Callable[[Any, str], StoredArray | None]


def lazily(node: Any, shape: tuple[int, ...], where: str, read: Callable[[Any], Array]) -> StoredArray:
    """An entry that opens the file again and calls `read` on the node, once its values are asked for."""
    import h5py

    file_name, name = node.file.filename, node.name
    item_bytes = node.dtype.itemsize if isinstance(node, h5py.Dataset) else 8

    def load() -> Array:
        check_claim(where, shape, item_bytes)
        with h5py.File(file_name, "r") as file:
            return read(file[name])

    return StoredArray(shape, load)


def _virtual_sources(dataset: Any, where: str) -> Iterator[Path]:
    """The files behind a virtual data set. If one is gone, HDF5 fills in zeros without a word."""
    import h5py

    home = Path(dataset.file.filename)
    sources = dataset.virtual_sources() if getattr(dataset, "is_virtual", False) else []
    for file_name, name in dict.fromkeys((source.file_name, source.dset_name) for source in sources):
        if "%b" in file_name + name:  # A pattern stands for as many files as there are.
            continue
        written = Path(home.name if file_name == "." else file_name)
        places = (home.parent / written, written, home.parent / written.name)  # where HDF5 looks
        problem = f"{where} is a virtual data set that links to {written}:{name}, which is missing."
        path = next((place for place in places if place.is_file()), None)
        if path is None:
            raise InputError(problem)
        with h5py.File(path, "r") as file:
            if file.get(name) is None:
                raise InputError(problem)
            yield path
            yield from _virtual_sources(file[name], where)


def _plain_entry(node: Any, where: str) -> StoredArray | None:
    import h5py

    if not isinstance(node, h5py.Dataset):
        return None
    return lazily(node, node.shape or (), where, lambda dataset: as_rectangle(dataset[()], where))


def entries(path: Path, make_entry: EntryMaker = _plain_entry) -> StoredArrays:
    """Each array under the key that leads to it. Behind a link, it may have another name."""
    import h5py

    def walk(group: Any, prefix: str, parents: tuple[Any, ...]) -> StoredArrays:
        for name in group:
            key, where, node = prefix + name, f"{path}:{prefix}{name}", group.get(name)
            if name in ("#refs#", "#subsystem#"):  # MATLAB's stores for what its cells and objects hold
                continue
            if node is None:
                link = group.get(name, getlink=True)
                target = f"{getattr(link, 'filename', path)}:{link.path}"
                yield key, refused_entry(f"{where} is a link to {target}, which is missing.")
            elif entry := make_entry(node, where):
                try:
                    files = {Path(node.file.filename), *_virtual_sources(node, where)} - {path}
                    yield key, entry._replace(linked_files=tuple(sorted(files)))
                except InputError as error:
                    yield key, refused_entry(str(error))
            elif isinstance(node, h5py.Group) and node not in parents:  # A link may lead back up.
                yield from walk(node, f"{key}.", (*parents, node))

    with h5py.File(path, "r") as file:
        yield from walk(file, "", (file["/"],))
