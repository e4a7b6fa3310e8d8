"""Report each round to scikit-learn's callbacks, which it has from version 1.9."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike
from sklearn import get_config

from samme._algorithm.loop import Learner, Round
from samme._caching import cached_property
from samme._learners.base import LearnerProxy, RetryingLearner
from samme._model.model import Model
from samme._model.totals import RunningTotals
from samme._types import Estimator, Table

if TYPE_CHECKING:
    from sklearn.callback import CallbackContext

HAS_CALLBACKS = find_spec("sklearn.callback") is not None
CallbackSupport: Any  # the estimators' mixin
with_callbacks: Callable  # the decorator of their `fit`
if HAS_CALLBACKS:
    CallbackSupport = import_module("sklearn.callback").CallbackSupportMixin
    with_callbacks = import_module("sklearn.callback").with_callbacks
else:
    CallbackSupport = type("NoCallbackSupport", (), {})

    def with_callbacks(fit: Callable) -> Callable:
        """Return `fit` as it is, since this scikit-learn has no callbacks."""
        return fit


def _requested(
    estimator: Estimator, hook: str, metadata: dict[str, object]
) -> dict[str, object] | None:
    """Return the metadata that the estimator's callbacks want in this hook, if any.

    Routing, which callbacks have from 1.10, refuses what none of them asks for.
    """
    callbacks, names = estimator._skl_callbacks, ["sample_weight"]
    is_routed = get_config()["enable_metadata_routing"]
    if is_routed and hasattr(callbacks, "get_metadata_routing"):
        names = callbacks.get_metadata_routing().consumes(hook, metadata)
    return {n: metadata[n] for n in names if metadata[n] is not None} or None


class Callbacks(LearnerProxy):
    """Calls the hooks of an estimator's callbacks, for one fit and each of its rounds.

    It stands in for the learner to see a round begin, and is a control to see it end.
    """

    def __init__(
        self,
        context: "CallbackContext",
        estimator: Estimator,
        X: Table,
        y: ArrayLike,
        metadata: dict[str, object],
    ) -> None:
        self.context, self.X = context, X
        self.round: CallbackContext | None = None  # the one that is open
        # The keywords of the two hooks.
        self.at_begin, self.at_end = (
            {"estimator": estimator, "X": X, "y": y}
            | {"metadata": _requested(estimator, hook, metadata)}
            for hook in ("on_fit_task_begin", "on_fit_task_end")
        )
        context.call_on_fit_task_begin(**self.at_begin)

    @classmethod
    def begin(
        cls,
        estimator: Estimator,
        n_rounds: int,
        X: Table,
        y: ArrayLike,
        **metadata: object,
    ) -> "Callbacks | None":
        """Announce a fit of at most `n_rounds`, or return None if nobody listens."""
        if not (HAS_CALLBACKS and getattr(estimator, "_skl_callbacks", None)):
            return None
        context = estimator._init_callback_context(max_subtasks=n_rounds)
        return cls(context, estimator, X, y, metadata)

    def watch(
        self, learner: RetryingLearner, model_so_far: Callable[[], Model], table: Table
    ) -> Learner:
        """Return a stand-in for the learner, which announces each of its rounds.

        A hook that asks for it gets `model_so_far`, with its totals on X as a `table`.
        """
        self.learner, self.model_so_far, self.table = learner, model_so_far, table
        return self

    def advance(self, n_rounds: int) -> list[Round]:
        """Announce a round, and let the learner take at most so many."""
        if self.round is None:  # or else the last member was dropped
            self.round = self.context.subcontext(task_name="round")
            self.round.call_on_fit_task_begin(**self.at_begin)
        return self.learner.advance(n_rounds)

    def __call__(self, done: Round) -> str | None:
        """Report the end of a round, and return a reason to stop if a callback asks."""
        assert self.round is not None
        ended, self.round = self.round, None
        stops = ended.call_on_fit_task_end(
            **self.at_end, reconstruction_attributes=self._fitted_attributes
        )
        return "callback" if stops else None

    def finish(self) -> None:
        """Report the end of the fit, and of a last round that kept no member."""
        for task in self.round, self.context:
            if task is not None:
                task.call_on_fit_task_end(**self.at_end, reconstruction_attributes={})

    def _fitted_attributes(self) -> dict[str, object]:
        """Return those of an estimator at this stage, which knows its totals on X."""
        known = self.X, self._running.totals.copy()
        return {
            "_model": self.model_so_far(),
            "_known_totals": known,
            "_sample_weight": None,
        }

    @cached_property
    def _running(self) -> RunningTotals:
        """The totals on X, which are summed only if a hook asks for the model."""
        rows = self.model_so_far().schema.read(self.table)
        return RunningTotals(self.learner.ensemble, rows)
