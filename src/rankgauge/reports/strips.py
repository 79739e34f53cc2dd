"""The former names of `retrieved`."""

from rankgauge.reports.retrieved import KeptRankings


class Kept(KeptRankings):
    strip = KeptRankings.ranking
