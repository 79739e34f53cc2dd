"""Reads the user's choice of tags, of their values and of metrics, and refuses what no result has."""

from collections.abc import Iterable, Mapping, Sequence

from rankgauge.errors import InputError, unknown
from rankgauge.metrics.measure import Measure, within
from rankgauge.reports.records import Record, given_values, results_of, tags_of
from rankgauge.result.tags import Tag, tag_from_text

Where = Mapping[str, Tag | Sequence[Tag]]
TagNames = Iterable[str] | str | None

# These metrics come with their curves, unasked, in nearly every saved result.
AREAS = ("pr_radius_auc", "pr_rank_auc")


def tag_names(given: TagNames, known: Sequence[str]) -> list[str]:
    """The tags in a list, or in text such as "dataset,bits". Each must be known."""
    texts = [given] if isinstance(given, str) else list(given or [])
    names = [name.strip() for text in texts for name in str(text).split(",") if name.strip()]
    for name in names:
        if name not in known:
            raise unknown("tag", name, known)
    return list(dict.fromkeys(names))


def parse_where(texts: Iterable[str] | None) -> dict[str, list[Tag]]:
    """From `--where name=value`. Repeating a name allows each of its values."""
    where: dict[str, list[Tag]] = {}
    for text in texts or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise InputError(f"--where takes a tag and its value, as in --where bits=64, not {text!r}.")
        where.setdefault(name, []).append(tag_from_text(value))
    return where


def _allowed_values(tag: str, given: Tag | Sequence[Tag], present: list[Tag]) -> list[Tag]:
    """The values that are meant. Text such as "32,64" is a list, unless it is itself a value."""
    allowed = []
    for wanted in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        whole = not isinstance(wanted, str) or wanted in present
        for part in [wanted] if whole else [piece.strip() for piece in str(wanted).split(",")]:
            found = [value for value in present if value == part or str(value) == str(part)]
            if not found:
                raise unknown(tag, part, map(str, present))
            allowed += found
    return allowed


def chosen_values(records: list[Record], where: Where | None) -> dict[str, list[Tag]]:
    """The values that `where` allows for each tag, in its order."""
    if where is not None and not isinstance(where, Mapping):
        raise InputError(f"where must be a dict such as {{'bits': 64}}, not {where!r}.")
    chosen, known = {}, tags_of(records)
    for tag, given in (where or {}).items():
        if tag not in known:
            raise unknown("tag", tag, known)
        chosen[tag] = _allowed_values(tag, given, given_values(records, tag))
    if chosen and not narrowed(records, chosen):
        wanted = ", ".join(f"{tag}={given}" for tag, given in (where or {}).items())
        raise InputError(f"No result has all of {wanted}.")
    return chosen


def narrowed(records: list[Record], chosen: Mapping[str, list[Tag]]) -> list[Record]:
    """The records that have one of the chosen values in each of these tags."""
    return [record for record in records if all(record.tags.get(tag) in chosen[tag] for tag in chosen)]


def common_metrics(records: list[Record], wanted: Iterable[str] | None = None) -> list[str]:
    """The keys of the wanted metrics, in each direction. By default, all the keys that every result has."""
    results = results_of(records)
    common = [name for name in results[0].metrics if all(name in list(other.metrics) for other in results)]
    if wanted is None:
        if not common:
            raise InputError("These results have no metric in common. Evaluate them with the same -m.")
        return [name for name in common if not Measure.of_key(name).definition.auxiliary] or common
    return keys_for(wanted, common, "Not every result has")


def keys_for(wanted: Iterable[str], held: list[str], lack: str) -> list[str]:
    """The keys among those held that the wanted names stand for. `lack` opens the refusal."""
    keys, measures = [], [Measure.of_key(key) for key in held]
    for text in wanted:
        asked = Measure.of_key(text) if text in held else Measure.parse(text)
        found = [
            str(each) for each in measures if each.name == asked.name and within(each.scope, asked.scope)
        ]
        if not found:
            raise InputError(f"{lack} {asked}. {unknown('metric', str(asked), held)}")
        keys += found
    if not keys:
        raise InputError("No metric was asked for. Leave out metrics to get all that the results share.")
    return list(dict.fromkeys(keys))
