"""One small description per export format, and how a header is matched to one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ktlib.errors import LogError, listing, suggest

REQUIRED = ("student", "skill", "correct")
ROLES = (*REQUIRED, "item", "time", "order", "duration", "hints", "retries", "widget")
RECORD_IDS = ("Transaction Id", "order_id", "log_id", "problem_log_id")
KC_COLUMN = re.compile(r"\s*kc[\s_]*\((.*)\)(?:\.\d+)?\s*", re.IGNORECASE)
ANY_KC_MODEL = "\0"  # for a caller that wants only the header
AUTOMATIC_KC_MODELS = ("single-kc", "unique-step")


@dataclass(frozen=True)
class Format:
    """A format is recognised by its `signature` columns, and gives each role's headers, best first.

    Besides the roles that users can map, `step` qualifies the item, `date` the time, and `skill_name`
    the skill. With an `attempt` role, rows are actions, to be rolled up into answers.
    """

    name: str
    signature: tuple[str, ...]
    roles: Mapping[str, tuple[str, ...]]
    datashop: bool = False  # free-text outcomes, KC columns, and no quoting in tab-separated files
    id_separator: str | None = None  # joins several skills in a `skill_id` column
    names_hints: bool = False  # the outcome says whether the first action was a hint
    no_skill: str | None = None


PLAIN = Format(
    "plain table",
    (),
    {
        "student": (
            *("student", "student_id", "user_id", "Anon Student Id", "user", "learner", "learner_id"),
            *("pupil", "pupil_id", "student_name", "username"),
        ),
        "skill": (
            "skill_id",
            "skill",
            "skill_name",
            "kc",
            "kc_id",
            "knowledge component",
            "topic",
            "concept",
        ),
        "skill_name": ("skill_name", "skill"),
        "correct": ("correct", "is_correct", "outcome", "right", "success", "result", "score"),
        "item": ("item", "item_id", "problem_id", "problem", "problem_name", "question_id", "question"),
        "time": ("time", "timestamp", "datetime", "start_time", "date"),
        "date": ("date",),
        "order": ("order",),
        "duration": ("duration", "duration (sec)", "seconds", "response_time", "time_taken"),
        "hints": ("hints", "hint_count"),
        "retries": ("retries",),
        "widget": ("widget", "answer_type"),
    },
)
_STEPS = {
    "student": ("Anon Student Id",),
    "item": ("Problem Name",),
    "step": ("Step Name",),
    "time": ("First Transaction Time",),
    "duration": ("Step Duration (sec)", "Gap To Next Step Start (sec)"),
    "hints": ("Hints",),
    "retries": ("Incorrects",),
}
_ASSISTMENTS = {
    **PLAIN.roles,
    "milliseconds": ("ms_first_response",),
    "attempts": ("attempt_count",),
    "first_action": ("first_action",),
    "original": ("original",),
    "widget": ("answer_type", "problem_type"),
}
FORMATS = (
    Format(
        "DataShop transactions",
        ("Anon Student Id", "Attempt At Step", "Outcome"),
        {
            "student": ("Anon Student Id",),
            "correct": ("Outcome",),
            "attempt": ("Attempt At Step",),
            "item": ("Problem Name",),
            "step": ("Step Name",),
            "time": ("Time",),
            "duration": ("Duration (sec)",),
            "widget": ("Action",),
        },
        datashop=True,
    ),
    Format(
        "KDD Cup steps",
        ("Anon Student Id", "Correct First Attempt"),
        {**_STEPS, "correct": ("Correct First Attempt",)},
        datashop=True,
    ),
    Format(
        "DataShop student-step",
        ("Anon Student Id", "First Attempt"),
        {**_STEPS, "correct": ("First Attempt",)},
        datashop=True,
        names_hints=True,
    ),
    Format("ASSISTments 2012", ("problem_log_id", "user_id", "correct"), _ASSISTMENTS, id_separator="_"),
    Format("ASSISTments 2009", ("order_id", "user_id", "ms_first_response"), _ASSISTMENTS, id_separator="_"),
    Format("ASSISTments 2009", ("order_id", "user_id", "original"), _ASSISTMENTS, id_separator="_"),
    Format(
        "ASSISTments 2015",
        ("log_id", "user_id", "sequence_id"),
        {**PLAIN.roles, "skill": (*PLAIN.roles["skill"], "sequence_id")},
    ),
    Format(
        "ASSISTments 2017",
        ("studentId", "problemId", "attemptCount", "hint"),
        {**_ASSISTMENTS, "attempts": (), "attempt": ("attemptCount",), "hints": (), "help": ("hint",)},
        no_skill="noskill",
    ),
    PLAIN,
)


def spelling(header: str) -> str:
    """A header without its case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", header.casefold()) or header.strip()


def kc_columns(header: Sequence[str]) -> dict[str, list[int]]:
    """The positions of each KC model's columns. DataShop repeats a header for each further skill."""
    models: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        if match := KC_COLUMN.fullmatch(name):
            models.setdefault(match[1].strip(), []).append(position)
    return models


@dataclass(frozen=True)
class Layout:
    """A header, understood: its format, and the position of each role's column."""

    format: Format
    header: Sequence[str]
    roles: Mapping[str, int]
    skills: Sequence[int]
    kept: Mapping[str, int] = field(default_factory=dict)

    @property
    def positions(self) -> list[int]:
        return sorted({*self.roles.values(), *self.skills, *self.kept.values()})

    def __str__(self) -> str:
        used = {"skill": self.skills[0], **self.roles}
        pairs = (f"{role} = {self.header[used[role]].strip()!r}" for role in ROLES if role in used)
        return f"{self.format.name} ({', '.join(pairs)})"


@dataclass(frozen=True)
class Request:
    """What the caller said about the columns."""

    columns: Mapping[str, str]
    kc_model: str | None
    keep: Sequence[str]

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in ROLES:
                raise LogError(f"columns: {role!r} is not a role. {suggest(role, ROLES)}")

    def fit(self, header: Sequence[str]) -> int:
        """How many of the three required roles a row would supply, were it the header."""
        spelt = {spelling(name) for name in header}
        found = self._wanted(_format_of(spelt))
        has = {role: any(spelling(name) in spelt for name in found.get(role, ())) for role in REQUIRED}
        return has["student"] + has["correct"] + (has["skill"] or bool(kc_columns(header)))

    def layout(self, header: Sequence[str], source: str) -> Layout:
        spelt = [spelling(name) for name in header]
        format = _format_of(set(spelt))
        kept = {name: _named(name, header, source) for name in self.keep}
        roles = {role: _named(name, header, source) for role, name in self.columns.items()}
        taken = {spelt[position] for position in roles.values()}
        qualifiers = {"step": "item", "date": "time", "skill_name": "skill", "milliseconds": "duration"}
        for role, names in self._wanted(format).items():
            if role not in roles and qualifiers.get(role) not in self.columns:
                present = [name for name in names if spelling(name) in set(spelt) - taken]
                if present:
                    roles[role] = _named(present[0], header, source)
        for qualifier in ("date", "skill_name"):
            if roles.get(qualifier) == roles.get(qualifiers[qualifier]):
                roles.pop(qualifier, None)

        if self.kc_model is not None or ("skill" not in roles and kc_columns(header)):
            roles = {role: position for role, position in roles.items() if not role.startswith("skill")}
            skills = _kc_model(kc_columns(header), self.kc_model, source)
        else:
            skills = [roles.pop("skill")] if "skill" in roles else []
        missing = [role for role in REQUIRED if not (skills if role == "skill" else role in roles)]
        if missing:
            raise LogError(
                f"{source}: found no column for {' or '.join(missing)} among {listing(header)}. "
                f"Name it, as in columns={{{missing[0]!r}: 'My header'}} or --column {missing[0]}='My header'."
            )
        return Layout(format, header, roles, skills, kept)

    def _wanted(self, format: Format) -> dict[str, tuple[str, ...]]:
        named = {role: (name,) for role, name in self.columns.items()}
        return {"skill": PLAIN.roles["skill"], "record": RECORD_IDS, "row": ("Row",), **format.roles, **named}


def _format_of(spelt: set[str]) -> Format:
    return next(format for format in FORMATS if all(spelling(name) in spelt for name in format.signature))


def _named(name: str, header: Sequence[str], source: str) -> int:
    """The one column with this name. An exact match settles a tie between spellings."""
    exact = [position for position, found in enumerate(header) if found.strip() == name.strip()]
    matches = exact or [position for position, found in enumerate(header) if spelling(found) == spelling(name)]
    if not matches:
        raise LogError(f"{source}: there is no column {name!r}. {suggest(name, header)}")
    if len(matches) > 1:
        raise LogError(f"{source}: {len(matches)} columns are called {name!r}. Rename all but the one to use.")
    return matches[0]


def _kc_model(models: dict[str, list[int]], wanted: str | None, source: str) -> list[int]:
    folded = {name.casefold(): positions for name, positions in models.items()}
    if wanted == ANY_KC_MODEL:
        return next(iter(models.values()), [0])
    if wanted is not None:
        if found := models.get(wanted) or folded.get(wanted.casefold()):
            return found
        advice = suggest(wanted, models) if models else "It has no 'KC (...)' columns, so leave kc_model out."
        raise LogError(f"{source}: there is no KC model {wanted!r}. {advice}")
    if "default" in folded:
        return folded["default"]
    own = [name for name in models if name.casefold() not in AUTOMATIC_KC_MODELS]
    if len(own) == 1:
        return models[own[0]]
    raise LogError(f"{source}: choose a KC model with kc_model= (--kc-model): {listing(models)}.")
