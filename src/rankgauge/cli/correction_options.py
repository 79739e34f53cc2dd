"""The flags of the corrections. This module imports nothing heavy, so that --help is quick."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from rankgauge.cli.flag import CORRECTIONS, flag


@Parameter(name="*", group=CORRECTIONS)
@dataclass(frozen=True, kw_only=True)
class Correcting:
    correction: Annotated[
        str | None, flag("Correct cosine or dot scores: dual-softmax, qb-norm, nnn or query-expansion.")
    ] = None
    bank: Annotated[
        str | None, flag("For qb-norm and nnn: query-side embeddings. By default, the test queries.")
    ] = None
    beta: Annotated[
        float | None, flag("The inverse temperature. By default 100 for dual-softmax and 20 for qb-norm.")
    ] = None
    k: Annotated[
        int | None,
        flag("How many neighbours. By default 1 for qb-norm, 128 for nnn, 10 for query-expansion."),
    ] = None
    weight: Annotated[float | None, flag("How much of an item's bias nnn takes off. By default 0.75.")] = None
    alpha: Annotated[float | None, flag("The power of query-expansion's weights. By default 3.")] = None


CORRECTING = Correcting()
# For a command that refuses these flags. Cyclopts 4.0 drops the class's name="*" unless it is repeated here.
HiddenCorrecting = Annotated[Correcting, Parameter(name="*", show=False)]
