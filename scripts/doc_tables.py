"""Rewrite the parts of the docs that come from the code. Run it as `make docs`."""

import re
from pathlib import Path

import rankgauge as rg
from rankgauge.convention import IMPLY_INDEX_TIES, PRESETS, RULES
from rankgauge.metrics.registry import METRICS
from rankgauge.truth.identities import IGNORED_BY_RULE

DOCS = Path(__file__).parent.parent / "docs"


def table(head, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def metrics():
    rows = [
        [f"`{name}`", metric.formula, "yes" if getattr(metric, "tie_range", None) else "no", metric.source]
        for name, metric in METRICS.items()
    ]
    return table(["Name", "Formula", "Tie range", "Defined in"], rows)


def rules():
    rows = [
        [f"`{rule}`", f"`{value}`" + " †" * (IMPLY_INDEX_TIES.get(rule) == value), meaning]
        for rule, values in RULES.items()
        for value, meaning in values.items()
    ]
    return table(["Rule", "Value", "Meaning"], rows)


def presets():
    rows = [
        [f"`{name}`", ", ".join(f"`{r}={value}`" for r, value in rules.items())]
        for name, rules in PRESETS.items()
    ]
    return table(["Preset", "Sets"], rows)


def identity_rules():
    return table(
        ["`rule`", "Also ignored"], [[f"`{rule}`", ignored] for rule, ignored in IGNORED_BY_RULE.items()]
    )


def public_callables():
    """Everything that a user may call, by its dotted name."""
    found = {}
    for name in rg.__all__:
        public = getattr(rg, name)
        made_by_users = name not in (
            "Result",
            "Comparison",
            "Explanation",
            "Diff",
            "Audit",
            "InputError",
            "InputWarning",
        )
        found |= {f"rg.{name}": public} if made_by_users else {}
        methods = {
            "Collector": ["add", "gather"],
            "Comparison": ["to_markdown", "to_latex", "to_csv"],
            "Convention": ["preset"],
            "Pairs": ["from_grades"],
            "Result": ["save", "records"],
        }.get(name, [])
        found |= {f"rg.{name}.{method}": getattr(public, method) for method in methods}
    return found


def refreshed(text):
    def part(match):
        return f"{match[1]}\n\n{globals()[match[2]]()}\n\n{match[3]}"

    return re.sub(r"(<!-- generated: (\w+) -->).*?(<!-- end -->)", part, text, flags=re.S)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(refreshed(page.read_text(encoding="utf-8")), encoding="utf-8")
