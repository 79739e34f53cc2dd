"""Says how results were evaluated, in sentences that could go into a paper."""

import re
from dataclasses import asdict

from rankgauge.convention import PRESETS, RULES, Convention, resolve
from rankgauge.metrics.measure import split_scope
from rankgauge.metrics.registry import CURVES
from rankgauge.reports.grouping import Trials, all_results
from rankgauge.reports.records import of_identities
from rankgauge.result import Result, measures_of

_MEASURES = {
    "cosine": "cosine similarity",
    "dot": "the dot product",
    "euclidean": "Euclidean distance",
    "hamming": "Hamming distance",
    "maxsim": "MaxSim",
    "similarities": "the model's similarities",
    "distances": "the model's distances",
    "ranked lists": "their order in the model's lists",
    "run": "their order in the model's run",
    "computed similarities": "a model that reads each pair",
}
# How a file was laid out is no part of a method. The signature still says it.
_ABOUT_FILES = re.compile(
    r" set aside\b| transposed\b| read with a query in each row|^scored by the bundle's| names unused "
)
_FINDING = re.compile(r"\bthe shortlists hold ")
# A signature's clauses are terse, and saved results hold them as they were written. These need a verb.
_SENTENCES = {
    r"the protocol (\S+): (.*)": r"We follow the \1 protocol (\2)",
    r"the (\w+) rule ignores (.*)": r"For each query, we ignore \2",
    r"no cameras, so (.*)": r"No cameras are given, so \1",
    r"no gallery, so (.*)": r"There is no separate gallery, so \1",
    r"the mean of (.*)": r"We report the mean of \1",
    r"corrected by (.*)": r"The scores are corrected by \1",
    r"ranked lists of depth (\d+)": r"Each list holds the top \1 items",
    r"(\d+) listed pairs, of which (.*)": r"We score \1 listed pairs, of which \2",
    r"only the (.*) split of the captions": r"We use only the \1 split of the captions",
    r"(\d+ consecutive caption\(s\)) per image": r"Each image has \1",
    r"(\w+ i) taken to (.*)": r"\1 is taken to \2",
    r"each query replaced (.*)": r"Each query is replaced \1",
    r"(the \w+ frames) pooled (.*)": r"\1 are pooled \2",
    r"the (\w+ .*) read from file names": r"We read the \1 from the file names",
    r"(\d+ junk item\(s\)) dropped (.*)": r"We drop \1 \2",
    r"(\d+ \w+ \w+\(s\).*) are ignored": r"We ignore \1",
}
_KEEPS_ITS_CASE = re.compile(r"mAP|[a-z]2[a-z]\b")


def _clauses(result: Result) -> list[str]:
    return list(filter(None, result.protocol.split("; ")))


def findings_of(result: Result) -> list[str]:
    """What its protocol says of the model and not of the rules: how much the shortlists hold."""
    return list(filter(_FINDING.search, _clauses(result)))


def _sentence(clause: str) -> str:
    for pattern, wording in _SENTENCES.items():
        if found := re.fullmatch(pattern, clause):
            clause = found.expand(wording)
            break
    clause = re.sub(r"\b(\d+)((?: \w+)+)\(s\)", lambda m: m[1] + m[2] + "s" * (m[1] != "1"), clause)
    if not _KEEPS_ITS_CASE.match(clause):
        clause = clause[0].upper() + clause[1:]
    return f"{clause.removesuffix('.')}."


def _rules(result: Result) -> list[str]:
    """The rules of its convention that bear on its numbers."""
    measures = measures_of(result).values()
    curves = (CURVES.get(split_scope(key)[1]) for key in result.curves)
    bearing = {rule for curve in curves if curve for rule in curve.rules(None)}
    bearing |= {rule for measure in measures for rule in measure.definition.rules(measure.parameter)}
    if result.per_query or not measures:  # A metric over all pairs has no order of ties, and no queries.
        bearing |= {"ties", "no_relevant"}
    if any("missing_query=" in warning for warning in result.warnings):
        bearing |= {"missing_query"}
    if result.convention.self_match != "keep":
        bearing |= {"self_match"}
    rules = [RULES[rule][value] for rule, value in asdict(result.convention).items() if rule in bearing]
    rules = [rule.replace("nDCG", "NDCG") for rule in rules]  # as the tables spell it
    if of_identities(result):
        return rules
    if any(measure.form == "hit@K" for measure in measures):
        rules.insert(0, "R@K is the share of queries with a relevant item among their first K")
    usual = RULES["cmc"]["first_match"]
    return [rule.replace("Rank-K", "R@K") for rule in rules if rule != usual]


def _in_words(measure: str) -> str:
    """A correction follows a comma, and a clause of the protocol names it in full."""
    plain = measure if ", then its top " in measure else measure.partition(", ")[0]
    return _MEASURES.get(plain, plain)


def _scoring(result: Result) -> str:
    measure = result.details.measure
    if stages := re.fullmatch(r"(.*), then its top (\d+) by \((.*)\)( plus the first)?", measure):
        first, k, second, added = stages.groups()
        again = _in_words(second).replace("the model's", "a second model's")
        return (
            f"items are ranked by {_in_words(first)}, and the top {k} are ranked again by {again}"
            f"{' plus that first score' if added else ''}"
        )
    return f"{'items are ranked' if result.per_query else 'pairs are scored'} by {_in_words(measure)}"


def method_paragraph(result: Result) -> str:
    fallback = result.convention.no_relevant or "skip"
    presets = [name for name in PRESETS if resolve(Convention.preset(name), fallback) == result.convention]
    under = f", under its {presets[0]} convention" if len(presets) == 1 else ""
    protocol = [c for c in _clauses(result) if not _ABOUT_FILES.search(c) and not _FINDING.search(c)]
    clauses = [
        f"we evaluate with rankgauge {result.details.version}{under}",
        _scoring(result),
        *protocol,
        *_rules(result),
    ]
    return " ".join(map(_sentence, clauses))


def method_paragraphs(trials: Trials) -> list[tuple[str, str]]:
    """Whom each paragraph is for, and the paragraph. One that holds for all the results names none."""
    labels: dict[str, list[str]] = {}
    for label, results in trials.items():
        for result in results:
            labels.setdefault(method_paragraph(result), []).append(label)
    if len(labels) == 1:
        return [("", method_paragraph(all_results(trials)[0]))]
    return [("; ".join(dict.fromkeys(whose)), paragraph) for paragraph, whose in labels.items()]
