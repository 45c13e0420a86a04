"""Opening saved fits and trackers."""

from ktlib.errors import LogError
from ktlib.features.context import Context
from ktlib.features.terms import Term
from ktlib.models import storage
from ktlib.models.base import Fit
from ktlib.models.bkt.contextual import ContextualBKT, ContextualFit
from ktlib.models.bkt.fit import BKTFit
from ktlib.models.bkt.model import BKT
from ktlib.models.logistic.fit import LogisticFit
from ktlib.models.logistic.models import AFM, PFA, RAFM, RPFA, BestLR, ItemRPFA, Logistic, ROnly, SOnly
from ktlib.models.tracker import SavedTracker, Tracker
from ktlib.paths import PathLike

# These classes' names and fields are the file format. Changing one takes a new version and a migration.
STORED = (
    *(AFM, PFA, SOnly, ROnly, RAFM, RPFA, BestLR, ItemRPFA, Logistic, Term, LogisticFit),
    *(BKT, ContextualBKT, Context, BKTFit, ContextualFit, SavedTracker),
)


def load(path: PathLike) -> Fit | Tracker:
    """The fit or tracker that was saved at `path`."""
    found = storage.read(path, {kind.__name__: kind for kind in STORED})
    if not isinstance(found, Fit | SavedTracker):
        raise LogError(f"{path}: this is not a saved model or tracker.")
    return found.resume() if isinstance(found, SavedTracker) else found
