"""The tables of one run: computed or fetched from the cache, with the recorded real logs beside them."""

import json
import platform
from functools import cache, cached_property
from typing import Any

import pandas as pd

from ktlib import studies
from ktlib.book import inputs
from ktlib.book.analyses import ANALYSES, MAKER, Analysis, Tables
from ktlib.book.cache import remember, source_hash, versions
from ktlib.book.inputs import Input
from ktlib.book.settings import READING, Settings
from ktlib.errors import Unsupported
from ktlib.parallel import report
from ktlib.paths import DATA

RECORDED = " (recorded)"
MISSING = ["log", "table", "reason"]


class Run:
    """`run["decay_grid"]` is that table for this run's logs, and then for the recorded ones.

    `used` collects the settings that have been read, so that a build can tell what a chapter depends on.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._results: dict[tuple[str, str], Tables | str] = {}
        self.used: set[str] = set()

    def setting(self, name: str) -> Any:
        self.used.add(name)
        return getattr(self._settings, name)

    def logs_of(self, table: str) -> list[Input]:
        """The logs for which a table is made."""
        which = MAKER[table].logs
        if which == "none":
            return []
        self.used |= {"data", "merge", *(READING if self._settings.data else ("seed", "scale"))}
        if self._settings.data:
            return self._inputs[:1] if which == "first" else self._inputs
        return self._inputs[1:] if which == "tutors" else self._inputs[:1]

    def changed(self, *tables: str) -> dict[str, Any]:
        """The settings behind some tables that are not at their defaults."""
        names = {name for table in tables for name in MAKER[table].arguments}
        names |= {name for table in names & set(MAKER) for name in MAKER[table].arguments}
        names |= {"seed", "scale"} if "log" in names and not self._settings.data else set()
        self.used |= names & set(Settings.model_fields)
        return {name: value for name, value in self._settings.changed().items() if name in names}

    def __getitem__(self, table: str) -> pd.DataFrame:
        return _stack([self.own(table), recorded(table)])

    def own(self, table: str) -> pd.DataFrame:
        """A table for this run alone. It is empty if no log could support it."""
        analysis = MAKER[table]
        results = self._all_results(analysis).items()
        found = {log: result[table] for log, result in results if not isinstance(result, str)}
        if analysis.logs == "none":
            return found[""]
        return _stack([part.assign(log=log)[["log", *part]] for log, part in found.items()])

    def missing(self, *tables: str) -> pd.DataFrame:
        """Which of this run's logs lack each table, and why."""
        results = [(log, table, result) for table in tables for log, result in self._all_results(MAKER[table]).items()]
        return pd.DataFrame([row for row in results if isinstance(row[2], str)], columns=MISSING, dtype="str")

    def claims(self, paper: int | None = None, section: str | None = None, with_recorded: bool = True) -> pd.DataFrame:
        """The verdicts on all claims, or on those of one paper or section."""
        parts = set(self.setting("parts"))
        chosen = [
            claim
            for claim in studies.claims.CLAIMS
            if paper in (None, claim.paper)
            and section in (None, claim.section)
            and MAKER[claim.tables[0]].part in parts
        ]
        names = list(dict.fromkeys(name for claim in chosen for name in claim.tables))
        tables = {name: self[name] if with_recorded else self.own(name) for name in names}
        verdicts = studies.claims.judge(chosen, tables, self.missing(*names))
        kinds = {"": "no log needed"} | {log: "recorded real log" for log in verdicts["log"] if log.endswith(RECORDED)}
        own = (
            "given log"
            if verdicts["log"].any() and self.setting("data")
            else "simulated stand-in: no evidence about real students"
        )
        return verdicts.assign(evidence=verdicts["log"].map(kinds).fillna(own))

    def tables(self) -> Tables:
        """Every table of the chosen parts."""
        chosen = [analysis for analysis in ANALYSES if analysis.part in self._settings.parts]
        tables: Tables = {}
        for done, analysis in enumerate(chosen):
            report("Analyses", done, len(chosen))
            tables |= {name: self.own(name) for name in analysis.tables}
        report("Analyses", len(chosen), len(chosen))
        return tables | {"not_run": self.missing(*tables), "claims": self.claims(with_recorded=False)}

    def public_settings(self) -> dict[str, Any]:
        """All the settings, with each input as its base name."""
        self.used |= set(Settings.model_fields)
        settings = self._settings.model_dump(mode="json")
        return settings | {"data": [name.replace("\\", "/").rsplit("/")[-1] for name in settings["data"]]}

    def record(self) -> dict[str, Any]:
        """What run.json holds."""
        logs = [
            {"name": one.name, "simulated": not self._settings.data, "files": one.identity.get("files", [])}
            for one in self._inputs
        ]
        found = {"python": platform.python_version(), **versions()}
        return {"parameters": self.public_settings(), "inputs": logs, "versions": found}

    def state(self, names: list[str]) -> dict[str, Any]:
        """The values of some settings, with the data's content in place of its paths."""
        content = [[one.name, one.identity.get("files")] for one in self._inputs]
        return {name: content if name == "data" else getattr(self._settings, name) for name in names}

    @cached_property
    def _inputs(self) -> list[Input]:
        return inputs.given(self._settings) if self._settings.data else inputs.stand_ins(self._settings)

    def _all_results(self, analysis: Analysis) -> dict[str, Tables | str]:
        if analysis.logs == "none":
            return {"": self._result(analysis, None)}
        return {one.name: self._result(analysis, one) for one in self.logs_of(analysis.tables[0])}

    def _result(self, analysis: Analysis, source: Input | None) -> Tables | str:
        """An analysis's tables for one log, or the reason why there are none."""
        place = analysis.title, source.name if source else ""
        if place in self._results:
            return self._results[place]
        arguments = {name: self.setting(name) for name in analysis.arguments if name in Settings.model_fields}
        key = [source_hash(False), *place, source and source.identity, dict(arguments)]
        for name in set(analysis.arguments) & set(MAKER):
            if isinstance(earlier := self._result(MAKER[name], source), str):
                return earlier
            arguments[name] = earlier[name]
            key.append(earlier[name].to_csv())

        def compute() -> Tables | str:
            try:
                found = analysis.compute(**arguments, **({"log": source.log} if source else {}))
            except Unsupported as reason:
                if source is None:
                    raise
                return str(reason).removeprefix(f"{source.name}: ")
            return found if isinstance(found, dict) else {analysis.tables[0]: found}

        self._results[place] = remember(key, compute)
        return self._results[place]


@cache
def recorded(table: str) -> pd.DataFrame:
    """A table as the real logs gave it, with default settings."""
    paths = sorted((DATA / "recorded").glob(f"*/{table}.csv"))
    parts = [pd.read_csv(path, dtype={"skill": "str"}, keep_default_na=False, na_values=[""]) for path in paths]
    return _stack([part.assign(log=path.parent.name + RECORDED) for path, part in zip(paths, parts, strict=True)])


def run_json(record: dict[str, Any]) -> str:
    return json.dumps(record, indent=2) + "\n"


def _stack(parts: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [part for part in parts if len(part)]
    if not filled:
        return parts[0] if parts else pd.DataFrame({"log": []}, dtype="str")
    return pd.concat(filled, ignore_index=True)
