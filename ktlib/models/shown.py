"""How results print, in a terminal and in a notebook."""

import html
from abc import ABC, abstractmethod

import pandas as pd


class Shown(ABC):
    """A result that prints as a headline, over a small table if it has one."""

    @abstractmethod
    def _shown(self) -> tuple[str, pd.DataFrame | None]: ...

    def __repr__(self) -> str:
        headline, table = self._shown()
        return f"<{headline}>" + ("" if table is None else "\n" + table.round(3).to_string(na_rep=""))

    def _repr_html_(self) -> str:
        headline, table = self._shown()
        return f"<p>{html.escape(headline)}</p>" + ("" if table is None else table.round(3).to_html(na_rep=""))
