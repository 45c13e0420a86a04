"""Opening saved fits and trackers."""

import ktlib.models.catalogue  # noqa: F401  (it imports every class that a file can hold)
from ktlib.errors import LogError
from ktlib.models import schema, storage
from ktlib.models.base import Fit
from ktlib.models.tracker import Tracker
from ktlib.paths import PathLike


def load(path: PathLike) -> Fit | Tracker:
    """Open a fit or a tracker that any release saved."""
    try:
        content = storage.read(path)
        if content["type"] == "tracker":
            return Tracker._from_record(**schema.fields_of(content))
        if not isinstance(fit := schema.decode(content), Fit):
            raise KeyError(content["type"])
    except LogError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise LogError(
            f"{path}: it has an unknown or missing key ({error}). Save it again, or upgrade ktlib."
        ) from None
    return fit
