"""Users' text, kept as text in each output format."""

# ruff: noqa: RUF001 (the signs that look like others are meant)

import html
import re
import unicodedata

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line break or a rule, these would start its optional argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
}

# pdfLaTeX stops at these signs, but has a command for each in mathematics.
_MATHEMATICS = r"""
    α \alpha  β \beta  γ \gamma  δ \delta  ε \varepsilon  ϵ \epsilon  ζ \zeta  η \eta  θ \theta
    ϑ \vartheta  ι \iota  κ \kappa  λ \lambda  μ \mu  ν \nu  ξ \xi  ο o  π \pi  ρ \rho  σ \sigma
    ς \varsigma  τ \tau  υ \upsilon  φ \varphi  ϕ \phi  χ \chi  ψ \psi  ω \omega
    Γ \Gamma  Δ \Delta  ∆ \Delta  Θ \Theta  Λ \Lambda  Ξ \Xi  Π \Pi  Σ \Sigma  Υ \Upsilon  Φ \Phi
    Ψ \Psi  Ω \Omega  ℓ \ell  ∞ \infty  ∂ \partial  ∇ \nabla  ∅ \emptyset  √ \surd
    ≤ \leq  ≥ \geq  ≠ \neq  ≈ \approx  ≡ \equiv  ∼ \sim  ≪ \ll  ≫ \gg  ∝ \propto  ∈ \in
    − -  ∓ \mp  ⋅ \cdot  ∘ \circ  ∗ \ast  ⋆ \star  ★ \star  ⊕ \oplus  ⊗ \otimes  ∩ \cap  ∪ \cup
    → \rightarrow  ↔ \leftrightarrow  ⇒ \Rightarrow  ⇔ \Leftrightarrow  ′ '
"""
_LATEX |= {sign: f"${command}$" for sign, command in re.findall(r"(\S) (\S+)", _MATHEMATICS)}
_LATEX |= {sign: f"$_{digit}$" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_LATEX |= {sign: f"$^{digit}$" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}

# Beyond ASCII, pdfLaTeX sets most Latin letters and some punctuation. A few of them need the fonts of T1.
_NOT_IN_PDFLATEX = re.compile(r"[^\x00-\x7f\xa0-žȘ-ț‐-‖‘’“”†‡•…‰€™←↑↓]|[«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų]")


def one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def latex(text: str) -> str:
    # macOS spells é in a file's name as e and an accent, which pdfLaTeX cannot join.
    composed = unicodedata.normalize("NFC", one_line(text))
    escaped = "".join(_LATEX.get(char, char) for char in composed)
    return re.sub("-(?=-)", "-{}", escaped)  # or two hyphens would become a dash


def latex_warnings(source: str) -> list[str]:
    """Name the signs at which pdfLaTeX would stop."""
    signs = [f"{sign} (U+{ord(sign):04X})" for sign in dict.fromkeys(_NOT_IN_PDFLATEX.findall(source))]
    if not signs:
        return []
    return [
        f"pdfLaTeX may not be able to set {', '.join(signs)}. Write those names in LaTeX with "
        "--display-names, or compile with XeLaTeX or LuaLaTeX and a font that has them."
    ]


def markdown(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|~$])", r"\\\1", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def spreadsheet(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    return (
        f"'{text}"
        if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
        else text
    )


def aligned(rows: list[list[str]]) -> str:
    """Plain columns for a terminal."""
    from rich.cells import cell_len, set_cell_size

    rows = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows)


def for_notebook(table: str, notes: list[str]) -> str:
    """Wrap a table's rows and notes, already HTML, so that a notebook makes no mathematics of dollars."""
    below = "".join(f"<p><small>{note}</small></p>" for note in notes)
    return f'<div class="tex2jax_ignore mathjax_ignore"><table>{table}</table>{below}</div>'


def html_table(rows: list[list[str]], notes: list[str], caption: str = "") -> str:
    """From plain text. The first row and the first column are headings."""
    head, *body = ([html.escape(cell) for cell in row] for row in rows)
    lines = "".join(f"<tr><th>{name}</th><td>{'</td><td>'.join(cells)}</td></tr>" for name, *cells in body)
    top = f"<caption>{html.escape(caption)}</caption>" if caption else ""
    table = f"{top}<thead><tr><th>{'</th><th>'.join(head)}</th></tr></thead><tbody>{lines}</tbody>"
    return for_notebook(table, list(map(html.escape, notes)))
