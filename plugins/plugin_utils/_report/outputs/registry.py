"""The forms that report.json can be given. Each is a function of the report alone; write its text as UTF-8."""

from __future__ import annotations

from collections.abc import Callable

from ..._model.report import Report
from . import junit, page, prometheus

RENDERERS: dict[str, Callable[[Report], str]] = {
    "html": page.render,
    "prometheus": prometheus.render,
    "junit": junit.render,
}
FILE_NAMES = {"html": "report.html", "prometheus": "report.prom", "junit": "report.xml"}
