"""Under which names results, reports and folders may be written."""

import re
from pathlib import Path

from rankgauge.errors import InputError

# A saved result may have any name, except one that promises another format.
_NOT_JSON = re.compile(
    r"\.(csv|tsv|xlsx?|tex|md|html?|pdf|png|svg|jpe?g|np[yz]|mat|h5|pth?|pkl|parquet|gz|zip)"
)


def check_result_name(path: Path | None) -> None:
    if path and _NOT_JSON.fullmatch(path.suffix.lower()):
        raise InputError(
            f"Cannot write {path}: a saved result is JSON, so name it .json. The commands compare, plot "
            "and report turn it into other formats."
        )


def check_folder_name(path: Path) -> None:
    suffix = path.suffix.lower()
    if not path.is_dir() and (path.exists() or suffix == ".json" or _NOT_JSON.fullmatch(suffix)):
        raise InputError(f"Cannot write {path}: with a pattern, -o names a folder, such as results/.")


def check_report_name(path: Path | None) -> None:
    if path and path.suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(f"Cannot write {path}: a report is a web page, so its name must end in .html.")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another with -o."
        ) from error
