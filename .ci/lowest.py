"""Print pip constraints that hold some dependencies at the lowest versions that pyproject.toml allows.

Each argument is an extra, or "base" for the package's own dependencies.
"""

import re
import sys
from pathlib import Path

import tomllib

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
groups = {"base": project["dependencies"], **project["optional-dependencies"]}
for requirement in (each for name in sys.argv[1:] for each in groups[name]):
    print(re.sub(r"(\[.*\])?>=", "==", requirement))
