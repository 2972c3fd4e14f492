"""`pytest --tgdb`: a test fails if one of its compiled calls is wrong.

A part that was not checked fails no test. It is listed at the end, and the status is then 125.
"""

from __future__ import annotations

import collections
from collections.abc import Generator
from typing import Any

import pytest

_CANNOT_TELL = 125


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--tgdb", action="store_true", help="judge every call of a compiled function")


def pytest_configure(config: Any) -> None:
    if config.getoption("tgdb"):
        from .live.link import is_observed

        if not is_observed():
            config.pluginmanager.register(Judging(), "tgdb-judging")


class Judging:
    """What a test has had judged travels in its reports, which also come back from xdist."""

    def __init__(self) -> None:
        from .live import judging

        self.judging = judging
        self.checked: collections.Counter[str] = collections.Counter()
        self.unchecked: dict[str, None] = {}
        self.findings = 0
        judging.start()

    def _close(self, report: Any) -> None:
        """A finding fails the test even if the test has caught its exception."""
        rulings = self.judging.rulings_since_last()
        report.tgdb = [ruling.json for ruling in rulings]
        wrong = next((x for x in rulings if x.verdict in ("bug", "crash")), None)
        if wrong and not report.failed and not hasattr(report, "wasxfail"):
            report.outcome, report.longrepr = "failed", f"tgdb: {wrong}"
        elif wrong and wrong.text.partition("\n")[0] not in report.longreprtext:
            report.sections.append(("tgdb", str(wrong)))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)  # type: ignore[untyped-decorator,unused-ignore]
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        self._close((yield).get_result())

    @pytest.hookimpl(hookwrapper=True)  # type: ignore[untyped-decorator,unused-ignore]
    def pytest_make_collect_report(self) -> Generator[None, Any, None]:
        self._close((yield).get_result())

    def pytest_runtest_logreport(self, report: Any) -> None:
        for ruling in getattr(report, "tgdb", []):
            self.checked.update(ruling["checked"])
            self.findings += ruling["verdict"] in ("bug", "crash")
            for part in ruling["unchecked"]:
                self.unchecked[f"{report.nodeid}: {part['what']}: {part['why']}"] = None

    pytest_collectreport = pytest_runtest_logreport

    def pytest_sessionfinish(self, session: Any) -> None:
        if self.unchecked and session.exitstatus == 0:
            session.exitstatus = _CANNOT_TELL

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        calls, kernels = self.checked["calls"], self.checked["kernels"]
        terminalreporter.section("tgdb")
        terminalreporter.line(
            f"compiled calls judged: {calls}, with {kernels} kernels; findings: {self.findings}"
        )
        for line in self.unchecked:
            terminalreporter.line(f"not checked: {line}")

    def pytest_unconfigure(self) -> None:
        self.judging.stop()
