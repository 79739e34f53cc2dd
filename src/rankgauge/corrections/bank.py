"""Corrections that judge each gallery item by its similarities to a bank of queries."""

from typing import Any

import numpy as np

from rankgauge.corrections.base import Correction, unwrapped
from rankgauge.errors import InputError
from rankgauge.scores.base import Ranker
from rankgauge.scores.embeddings import Embeddings
from rankgauge.scores.rows import Rows, float_type
from rankgauge.scores.shards import as_table_or_shards


def _bank_rows(bank: Any, queries: Rows) -> Rows:
    if isinstance(bank, Ranker):
        raise InputError(f"bank is a {type(bank).__name__}. Give the bank's embeddings, a row for each.")
    table = as_table_or_shards(bank, "bank")
    if table.shape[1] != queries.width:
        hint = " If items are in columns, transpose it (.T)." if table.shape[0] == queries.width else ""
        raise InputError(
            f"bank has shape {tuple(table.shape)}, but the embeddings are {queries.width} wide.{hint}"
        )
    rows = Rows(table, "bank", np.result_type(float_type(table, "bank"), queries.dtype).type)
    if not rows.lazy:
        rows.squares  # noqa: B018  # Refuse NaN and infinity now.
    return rows


class BankCorrection(Correction):
    """Without a bank, each split's own queries serve as one."""

    def __init__(self, scores: Ranker, bank: Any) -> None:
        super().__init__(scores)
        embeddings = unwrapped(scores)[0]
        assert isinstance(embeddings, Embeddings)
        self.bank = None if bank is None else _bank_rows(bank, embeddings.query)
        self.bank_size = None if self.bank is None else len(self.bank)
        self.uses_test_queries = bank is None

    def bank_scores(self, embeddings: Embeddings) -> Embeddings:
        """The bank against the gallery."""
        return (
            embeddings if self.bank is None else embeddings.between(self.bank.refreshed(), embeddings.gallery)
        )
