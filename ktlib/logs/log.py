"""The Log: one validated, immutable table with a row per answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ktlib.errors import LogError, suggest
from ktlib.export import as_html
from ktlib.logs import identity
from ktlib.logs.identity import Marks
from ktlib.logs.labels import by_id, respelt

SKILL_SEPARATOR = "~~"
ALWAYS = ("student", "skill", "correct", "source", "source_row")
OPTIONAL = ("item", "time", "duration", "hints", "retries", "help", "widget")


def single_skills(skill: str) -> list[str]:
    """The sorted, distinct skills that a label names."""
    return sorted({part.strip() for part in skill.split(SKILL_SEPARATOR)} - {""})


def singles(skills: pd.Index) -> pd.Index:
    """The same, for many labels."""
    return pd.Index(single_skills(SKILL_SEPARATOR.join(skills.tolist())), dtype="str")


def labelled(codes: np.ndarray, labels: ArrayLike) -> pd.Categorical:
    """A column whose categories are the sorted, distinct labels in use. Code -1 and "" are blank."""
    index = pd.Index(labels, dtype="str")
    used = np.zeros(len(index) + 1, bool)
    used[codes[:: max(len(codes) // 20_000, 1)]] = True  # a sample is often enough to find them all
    if not used[:-1].all():
        used[codes] = True
    recode, categories = index.where(used[:-1] & (index != "")).factorize(sort=True)
    if not np.array_equal(recode, np.arange(len(index))):
        codes = np.append(recode, -1).astype(np.min_scalar_type(-len(index) - 2)).take(codes)
    return pd.Categorical.from_codes(codes, categories, validate=False)


def stable_order(codes: np.ndarray) -> np.ndarray:
    """Positions that sort non-negative codes and keep ties in order. numpy radix-sorts 16-bit keys."""
    changes = codes[1:] != codes[:-1]
    if 4 * (np.count_nonzero(changes) + 1) < len(codes):  # logs come in long runs, which can move whole
        starts = np.flatnonzero(np.append(True, changes))
        runs = stable_order(codes[starts])
        lengths = np.diff(starts, append=len(codes))[runs]
        order = np.repeat(starts[runs] - (lengths.cumsum() - lengths), lengths)
        return np.add(order, np.arange(len(codes)), out=order)
    order = np.argsort(codes.astype(np.uint16), kind="stable")
    if len(codes) and codes.max() >= 2**16:
        order = order[np.argsort((codes >> 16).astype(np.uint16)[order], kind="stable")]
    return order


class Sequences(NamedTuple):
    """Answers grouped into runs of practice, each in time order."""

    rows: np.ndarray  # the log's row at each position
    first: np.ndarray  # whether a position starts a run

    @property
    def starts(self) -> np.ndarray:
        return np.flatnonzero(self.first)

    @property
    def parent(self) -> np.ndarray:
        """The position of the answer before each one in its run, or -1."""
        parent = np.arange(-1, len(self.rows) - 1, dtype=np.int32)
        parent[self.first] = -1
        return parent

    @property
    def previous(self) -> np.ndarray:
        """For each row of the log, the row before it in its run, or -1."""
        return self.to_rows(np.where(self.first, -1, np.roll(self.rows, 1)))

    def to_rows(self, values: np.ndarray) -> np.ndarray:
        """Values by position, put back in the log's row order."""
        restored = np.empty_like(values)
        restored[self.rows] = values
        return restored


def sequences_by(student: np.ndarray, group: np.ndarray) -> Sequences:
    """Each student's run within each group, ordered by group. The rows come sorted by student and time."""
    rows = stable_order(group)
    student, group = student[rows], group[rows]
    first = np.ones(len(rows), bool)
    first[1:] = (student[1:] != student[:-1]) | (group[1:] != group[:-1])
    return Sequences(rows.astype(np.int32), first)


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """First attempts, sorted by student and then by time. Make one with `ktlib.read_log`.

    Attributes:
        name: The files that it came from.
        origin: Their format, which column played which role, and what gave the order.
        across_skills: False where the source gives no order across skills, or may repeat one answer for each
            of its skills. Models then keep to each skill's own history.
        skill_ids: Each single skill's id, by its label. Empty unless skills are keyed by id and shown by name.

    Example:
        >>> import pandas as pd, ktlib as kt
        >>> kt.read_log(pd.DataFrame({"student": ["al", "bo"], "skill": "area", "correct": [0, 1]}))
        <Log 'DataFrame': 2 answers, 2 students, 1 skills>
    """

    _frame: pd.DataFrame
    name: str
    _notes: Mapping[str, int] = field(default_factory=dict)
    origin: str = ""
    across_skills: bool = True
    skill_ids: Mapping[str, str] = field(default_factory=dict)
    _marks: Marks | None = None
    _all_labels: Mapping[str, pd.Index] = field(default_factory=dict)  # of the log that this one was cut from

    @property
    def frame(self) -> pd.DataFrame:
        """The answers. Changing this table does not change the log."""
        return self._frame.copy(deep=False)

    @property
    def notes(self) -> dict[str, int]:
        """What the reader dropped, merged or changed, with counts."""
        return dict(self._notes)

    @property
    def students(self) -> pd.Index:
        return self._frame["student"].cat.categories.rename("student")

    @property
    def skills(self) -> pd.Index:
        return self._frame["skill"].cat.categories.rename("skill")

    @cached_property
    def correct(self) -> np.ndarray:
        """The outcomes, read-only."""
        return self._frame["correct"].to_numpy(np.int8)

    @cached_property
    def sequences(self) -> Sequences:
        """Each student's run on each skill, ordered by skill and then by student."""
        return sequences_by(self.codes("student"), self.codes("skill"))

    @cached_property
    def marks(self) -> Marks:
        """What tells these answers from those of another log."""
        return self._marks or Marks.of(self._frame, self._frame.get("time"), self.name)

    def has(self, column: str) -> bool:
        """Whether the log has a column.

        Args:
            column: A role, such as "time", or a kept column.

        Returns:
            True if it is in `frame`.

        Example:
            >>> import pandas as pd, ktlib as kt
            >>> log = kt.read_log(pd.DataFrame({"student": ["al", "al", "bo"], "skill": "area", "correct": [0, 1, 1]}))
            >>> log.has("time")
            False
        """
        return column in self._frame

    def column(self, name: str) -> pd.Series:
        """A column, or an error that says how to get it.

        Args:
            name: A column of `frame`.

        Returns:
            Its value for each answer.

        Example:
            >>> import pandas as pd, ktlib as kt
            >>> log = kt.read_log(pd.DataFrame({"student": ["al", "al", "bo"], "skill": "area", "correct": [0, 1, 1]}))
            >>> log.column("correct").tolist()
            [0, 1, 1]
        """
        if not self.has(name):
            raise LogError(
                f"{self.name}: the log has no column {name!r}. {suggest(name, self._frame)} "
                "To carry a column of your own into the log, read it with keep= (--keep)."
            )
        return self._frame[name]

    def labels(self, name: str) -> pd.Categorical:
        """A column as text labels.

        Args:
            name: A column of `frame`.

        Returns:
            A label for each answer. The categories are sorted.

        Example:
            >>> import pandas as pd, ktlib as kt
            >>> log = kt.read_log(pd.DataFrame({"student": ["al", "al", "bo"], "skill": "area", "correct": [0, 1, 1]}))
            >>> log.labels("correct").tolist()
            ['0', '1', '1']
        """
        column = self.column(name)
        if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype == "str":
            return column.array
        codes, values = column.factorize()
        return labelled(codes, [as_label(value) for value in values])

    def codes(self, name: str) -> np.ndarray:
        """A column as whole numbers that stand for its labels.

        Args:
            name: A column of `frame`.

        Returns:
            Each row's position among the sorted labels; -1 where it is blank.

        Example:
            >>> import pandas as pd, ktlib as kt
            >>> log = kt.read_log(pd.DataFrame({"student": ["al", "al", "bo"], "skill": "area", "correct": [0, 1, 1]}))
            >>> log.codes("student").tolist()
            [0, 0, 1]
        """
        return self.labels(name).codes.astype(np.int32)

    def numbers(self, name: str) -> np.ndarray:
        """A column as floats.

        Args:
            name: A column of `frame`.

        Returns:
            A number for each answer; NaN where it is blank.

        Example:
            >>> import pandas as pd, ktlib as kt
            >>> log = kt.read_log(pd.DataFrame({"student": ["al", "al", "bo"], "skill": "area", "correct": [0, 1, 1]}))
            >>> log.numbers("correct").tolist()
            [0.0, 1.0, 1.0]
        """
        try:
            return self.column(name).astype(float).to_numpy()
        except LogError:
            raise
        except (ValueError, TypeError) as error:
            raise LogError(f"{self.name}: column {name!r} must hold numbers ({error}).") from None

    def subset(self, mask: ArrayLike) -> Log:
        """Some of the answers.

        Args:
            mask: One boolean for each row of `frame`. A Series aligns by its index.

        Returns:
            A log of the rows where it is true.

        Example:
            >>> import pandas as pd, ktlib as kt
            >>> log = kt.read_log(pd.DataFrame({"student": ["al", "al", "bo"], "skill": "area", "correct": [0, 1, 1]}))
            >>> len(log.subset(log.frame["student"] == "al"))
            2
        """
        if isinstance(mask, pd.Series):
            mask = mask.reindex(self._frame.index)
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (len(self),):
            raise LogError(f"subset needs one True or False for each of the {len(self):,} rows of log.frame.")
        if not mask.any():
            raise LogError(f"{self.name}: the subset has no answers.")
        labels = {name: column.cat.categories for name, column in self._frame.select_dtypes("category").items()}
        return replace(self.with_frame(self._frame[mask]), _all_labels={**labels, **self._all_labels})

    def assign(self, **columns: ArrayLike) -> Log:
        """The same answers with other columns, for a model's terms or groups.

        Args:
            **columns: One value for each row of `frame`. A Series aligns by its index.

        Returns:
            A new log. This one does not change.

        Example:
            >>> import pandas as pd, ktlib as kt
            >>> log = kt.read_log(pd.DataFrame({"student": ["al", "al", "bo"], "skill": "area", "correct": [0, 1, 1]}))
            >>> log.assign(week=[1, 2, 1]).frame["week"].tolist()
            [1, 2, 1]
        """
        for name, values in columns.items():
            if name in (*ALWAYS, *OPTIONAL):
                raise LogError(f"assign: {name!r} is one of the log's own roles. Choose another name.")
            if np.shape(values) != (len(self),):
                raise LogError(f"assign: {name!r} needs one value for each of the {len(self):,} rows of log.frame.")
            if isinstance(values, pd.Series) and not self._frame.index.isin(values.index).all():
                raise LogError(f"assign: {name!r} must have the index of log.frame. Pass an array to go by position.")
        return self.with_frame(self._frame.assign(**columns))

    def with_frame(self, frame: pd.DataFrame) -> Log:
        """A log like this one over other rows. Unlike `subset` and `assign`, this checks nothing.

        Args:
            frame: Rows like those of `frame`, in time order within each student.

        Returns:
            A new log.

        Example:
            >>> import pandas as pd, ktlib as kt
            >>> log = kt.read_log(pd.DataFrame({"student": ["al", "al", "bo"], "skill": "area", "correct": [0, 1, 1]}))
            >>> len(log.with_frame(log.frame.head(2)))
            2
        """
        frame = _by_student(frame)
        rows = self._frame.index.get_indexer(frame.index)
        own = (rows >= 0).all() and np.array_equal(self._frame["source_row"].take(rows), frame.get("source_row"))
        marks = replace(self.marks, rows=self.marks.rows.take(rows).reset_index(drop=True)) if own else None
        return replace(self, _frame=frame.reset_index(drop=True), _marks=marks)

    def after(self, history: Log) -> tuple[Log, np.ndarray]:
        """This log, with the answers that came before it.

        Args:
            history: Earlier answers. Those that are also in this log count once, and later ones are an error.

        Returns:
            The whole, and the positions of this log's rows in it.

        Example:
            >>> import pandas as pd, ktlib as kt
            >>> log = kt.read_log(pd.DataFrame({"student": ["al", "al", "bo"], "skill": "area", "correct": [0, 1, 1]}))
            >>> whole, rows = log.subset([False, True, False]).after(log)
            >>> len(whole), rows.tolist()
            (3, [1])
        """
        text = self._frame.select_dtypes(["category", "str"]).columns.drop("source")
        known = {name: self.labels(name).categories for name in text} | {"skill": singles(self.skills)}
        history = history._spelt_like(known, self.skill_ids)
        earlier = history._frame[identity.only_earlier(history, self)]
        whole = stack([earlier, self.frame])
        own = stable_order(whole["student"].cat.codes.to_numpy()) >= len(earlier)
        across_skills = self.across_skills and history.across_skills
        skill_ids = {**history.skill_ids, **self.skill_ids}
        log = replace(self, _frame=tidy(whole), across_skills=across_skills, skill_ids=skill_ids, _marks=None)
        return log, np.flatnonzero(own)

    def _spelt_like(self, known: Mapping[str, pd.Index], skill_ids: Mapping[str, str]) -> Log:
        """This log, with the `known` labels of some columns in place of their near misses. Known skills are single."""
        columns, ids = {}, self.skill_ids
        for name in filter(self.has, known.keys() - {"skill"}):
            labels = self.labels(name)
            if not (spelt := respelt(name, labels.categories, known[name], self._typed(name))).equals(
                labels.categories
            ):
                columns[name] = labelled(labels.codes, spelt)
        if "skill" in known:
            own = singles(self.skills)
            names = dict(zip(own, respelt("skill", own, known["skill"], singles(self._typed("skill"))), strict=True))
            if ids != skill_ids:
                names |= {one: by_id(one, ids[one], names[one], skill_ids) for one in own if one in ids}
            if any(one != name for one, name in names.items()):
                skills = [
                    SKILL_SEPARATOR.join(sorted({names[one] for one in single_skills(skill)})) for skill in self.skills
                ]
                columns["skill"] = labelled(self.codes("skill"), skills)
                ids = {names.get(label, label): key for label, key in ids.items()}
        return replace(self.with_frame(self._frame.assign(**columns)), skill_ids=ids) if columns else self

    def _typed(self, column: str) -> pd.Index:
        """A column's labels here, and in the log that this one was cut from."""
        own = self.labels(column).categories
        return self._all_labels[column].append(own) if column in self._all_labels else own

    def __len__(self) -> int:
        return len(self._frame)

    def __repr__(self) -> str:
        size = f"{len(self):,} answers, {len(self.students):,} students, {len(self.skills):,} skills"
        return f"<Log {self.name!r}: {size}>"

    def _repr_html_(self) -> str:
        """The size and the notes. No row is shown, since a notebook that is passed on must name no student."""
        return as_html(f"{repr(self)[1:-1]}. {self.origin}", pd.DataFrame({"count": self.notes}))


def as_label(value: object) -> str:
    """A value as the reader would spell it, so that 7, 7.0 and " 7" name the same thing."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows sorted by student and numbered from 0, with only the labels in use."""
    return _by_student(frame).reset_index(drop=True)


def _by_student(frame: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype == "str":
            columns[name] = labelled(column.cat.codes.to_numpy(), column.cat.categories)
    frame = frame.assign(**columns)
    if not (student := frame["student"].cat.codes).is_monotonic_increasing:
        frame = frame.take(stable_order(student.to_numpy()))
    return frame


def stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Tables one after another. Unlike plain `concat`, columns of labels stay categorical."""
    if len(frames) == 1:
        return frames[0]
    for name in {name for frame in frames for name in frame.select_dtypes("category")}:
        labels = pd.concat([frame[name].drop_duplicates().astype("str") for frame in frames if name in frame])
        kind = pd.CategoricalDtype(pd.Index(labels.dropna().unique()).sort_values())
        frames = [frame.assign(**{name: _as_kind(frame, name, kind)}) for frame in frames]
    return pd.concat(frames, ignore_index=True)


def _as_kind(frame: pd.DataFrame, name: str, kind: pd.CategoricalDtype) -> pd.Categorical:
    if name not in frame:
        return pd.Categorical.from_codes(np.full(len(frame), -1), dtype=kind)
    column = frame[name].astype("category").cat
    recode = np.append(kind.categories.get_indexer(column.categories.astype("str")), -1)
    return pd.Categorical.from_codes(recode[column.codes], dtype=kind)
