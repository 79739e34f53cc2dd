"""Scope is in `details`."""

from rankgauge.result.details import Scope as Scope
