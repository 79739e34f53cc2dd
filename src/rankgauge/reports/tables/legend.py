"""Writes the sentences under a table, which explain each mark and say what was tested."""

from collections.abc import Iterable, Iterator

from rankgauge.reports.records import AVERAGE, MAIN, REPEATS, tags_of, values_of
from rankgauge.reports.selection import AREAS
from rankgauge.reports.statistics.units import plural
from rankgauge.reports.tables.cells import LegendFacts
from rankgauge.reports.tables.grid import Grid

_NOUNS = {"dataset": "data sets", "bits": "code lengths"}
_NOUNS |= {
    tag: plural(tag) for tag in ("task", "camera", "class", "identity", "direction", "split", "metric")
}


def _joined(texts: Iterable[str], word: str) -> str:
    *others, last = dict.fromkeys(texts)
    return f"{', '.join(others)} {word} {last}" if others else last


def _subject(grid: Grid) -> Iterator[str]:
    """What all cells share, since no heading says it."""
    arrangement, numbers = grid.arrangement, grid.arrangement.all_numbers
    if not (arrangement.chosen_columns or grid.style.paper):
        return
    evaluated = [number for number in numbers if not number.is_quoted]
    tags = [
        tag for tag in tags_of(evaluated) if tag not in (*arrangement.row_tags, *grid.headed_tags, *REPEATS)
    ]
    shared = {tag: values[0] for tag in tags if len(values := values_of(evaluated, tag)) == 1}
    # Nameless variants all have the method "method", which tells the reader nothing.
    shared = {tag: value for tag, value in shared.items() if value not in (AVERAGE, tag)}
    parts = []
    if (metric := shared.pop("metric", None)) is not None:
        in_percent = all(n.measure.scale == 100 for n in evaluated) and not grid.style.fractions
        parts.append(grid.label("metric", metric) + (grid.notation.text(" (%)") if in_percent else ""))
    parts += [grid.label(tag, value) for tag, value in shared.items()]
    if parts:
        yield f"{', '.join(parts)}."


def _main_and_averages(grid: Grid) -> Iterator[str]:
    numbers = [number for number in grid.arrangement.all_numbers if not number.is_quoted]
    if mains := dict.fromkeys(number.measure.name for number in numbers if number.tags["metric"] == MAIN):
        yield f"The main metric is {_joined((grid.label('metric', name) for name in mains), 'or')}."
    if fullest := max((number.member for number in numbers), key=len):
        tags = ", and then over ".join(
            _NOUNS.get(tag) or f"the values of {grid.notation.text(tag)}" for tag, _ in fullest
        )
        subject = (
            "Each value" if all(len(number.member) == len(fullest) for number in numbers) else "The average"
        )
        yield f"{subject} is the unweighted mean over {tags}."


def _baseline(grid: Grid, facts: LegendFacts) -> str:
    if not grid.arrangement.variants:
        return ", ".join(filter(None, (grid.label(tag, value) for tag, value in facts.baseline.items())))
    if tuple(facts.baseline.values()) == grid.arrangement.rivals[0][: len(facts.baseline)]:
        return "the first variant"
    return grid.notation.text(grid.arrangement.name_of(list(facts.baseline), tuple(facts.baseline.values())))


def _intervals(facts: LegendFacts, units: str) -> str:
    resamples = f"{facts.resamples:,} resamples"
    if all(facts.interval_covers_seeds):
        return f"Brackets: 95% intervals over seeds and {units} together (Student's t, {resamples})."
    sentence = f"Brackets: 95% bootstrap intervals over {units} ({resamples})."
    if any(facts.interval_covers_seeds):
        sentence += " Where a method has several seeds, they cover the seeds too (Student's t)."
    return sentence


def _spread(facts: LegendFacts) -> str:
    counts = sorted({count for count in facts.seeds_in_std if count})
    if not counts:
        return "trials"
    if facts.lone_seeds:
        counts.insert(0, 1)
    over = f"{counts[0]} seeds" if len(counts) == 1 else f"{counts[0]} to {counts[-1]} seeds"
    return over if all(facts.seeds_in_std) else f"{over}, or over trials where a method has fewer"


def _test(facts: LegendFacts, units: str, paper: bool) -> str:
    if any(facts.test_covers_seeds):
        sentence = f"(Welch's t-test over seeds and paired {units} together, Holm's correction)."
        if all(facts.paired_by_seed):
            sentence = (
                f"(t-test over seeds and {units} together, paired by each seed's split, Holm's correction)."
            )
        elif any(facts.paired_by_seed):
            sentence += " Where a seed draws the split, the seeds are paired."
        if not all(facts.test_covers_seeds):
            sentence += (
                f" Where neither method has several seeds, a permutation test covers only the {units}."
            )
        if facts.fixed_rivals:
            sentence += " A single result without a seed is taken as fixed."
        return sentence
    sentence = "(paired permutation test, Holm's correction)."
    if facts.has_repeats or paper:
        sentence += f" The test covers the choice of {units}, not the variation between training runs."
    return sentence


def _sentences(grid: Grid, facts: LegendFacts) -> Iterator[str]:
    notation, style, cells = grid.notation, grid.style, grid.cells.values()
    baseline = _baseline(grid, facts)
    units = _joined(map(plural, facts.units or ["query"]), "or")
    yield from _subject(grid)
    yield from _main_and_averages(grid)
    parting = grid.arrangement.parting_tags
    if grid.marks_best and (style.paper or parting):
        best = f"For each {notation.text(_joined(parting, 'and'))}, the best" if parting else "The best"
        yield f"{best} is bold{' and the second best underlined' if style.paper else ''}."
    if facts.interval_covers_seeds and not style.paper:
        yield notation.text(_intervals(facts, units))
    if facts.seeds_in_std and style.std:
        yield f"{notation.plus_minus} standard deviation over {_spread(facts)}."
    elif facts.seeds_in_std:
        yield f"Values are means over {_spread(facts)}."
    if facts.test_covers_seeds:
        test = _test(facts, notation.text(units), style.paper)
        yield f"{notation.significant} differs from {baseline} at the 0.05 level {test}"
    if any(cell.within_ties for cell in cells) and not style.paper:
        yield f"{notation.within_ties} differs from {baseline} by less than the tie range."
    if pooled := [
        grid.label("metric", each.name) for each in facts.without_queries if each.name not in AREAS
    ]:
        names = _joined(pooled, "or")
        yield f"No interval or test is given for {names}: there is no value per query to resample."
    if any(cell.quoted for cell in cells):
        yield f"{notation.quoted} quoted from a publication, so neither evaluated here nor tested."
    if any(cell.uses_test_queries for cell in cells):
        yield (
            f"{notation.uses_test_queries} uses the test queries to correct its scores, so a query's ranking "
            "depends on the other queries."
        )


def legend(grid: Grid, facts: LegendFacts) -> str:
    return " ".join(_sentences(grid, facts))
