"""The former name of `page.report`."""

from rankgauge.reports.page.report import method_sentence as method_sentence
