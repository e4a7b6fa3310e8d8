"""Report each round to scikit-learn's callbacks, which it has from version 1.9."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from sklearn import get_config

from samme._algorithm.loop import Round
from samme._caching import cached_property
from samme._learners.base import RetryingLearner
from samme._model.model import Model
from samme._model.totals import RunningTotals

SUPPORT: Any = find_spec("sklearn.callback") and import_module("sklearn.callback")
CallbackSupport: Any = SUPPORT.CallbackSupportMixin if SUPPORT else type("No", (), {})
with_callbacks: Any = SUPPORT.with_callbacks if SUPPORT else lambda fit: fit


def _requested(estimator: Any, hook: str, metadata: dict[str, Any]) -> dict | None:
    """Routing, which callbacks have from 1.10, refuses what none of them asks for."""
    callbacks: Any = getattr(estimator, "_skl_callbacks", [])
    names = ["sample_weight"] if callbacks else []
    is_routed = get_config()["enable_metadata_routing"]
    if is_routed and hasattr(callbacks, "get_metadata_routing"):
        names = callbacks.get_metadata_routing().consumes(hook, metadata)
    return {n: metadata[n] for n in names if metadata[n] is not None} or None


class Callbacks:
    """The task of one fit. It stands in for the learner, to see each round begin.

    `given` is what every hook gets: the estimator, X and y.
    """

    def __init__(self, context: Any, metadata: dict, **given: Any) -> None:
        self.context = context
        self.at_begin, self.at_end = (
            given | {"metadata": _requested(given["estimator"], hook, metadata)}
            for hook in ("on_fit_task_begin", "on_fit_task_end")
        )
        self.round: Any = None
        context.call_on_fit_task_begin(**self.at_begin)

    @classmethod
    def begin(
        cls, estimator: Any, n_rounds: int, X: Any, y: Any, **metadata: Any
    ) -> "Callbacks | None":
        if not (SUPPORT and getattr(estimator, "_skl_callbacks", None)):
            return None
        context = estimator._init_callback_context(max_subtasks=n_rounds)
        return cls(context, metadata, estimator=estimator, X=X, y=y)

    def watch(
        self, learner: RetryingLearner, model: Callable[[], Model], table: Any
    ) -> Any:
        self.learner, self.model, self.table = learner, model, table
        return self

    def advance(self, n_rounds: int) -> list[Round]:
        if self.round is None:  # or else the last member was dropped
            self.round = self.context.subcontext(task_name="round")
            self.round.call_on_fit_task_begin(**self.at_begin)
        return self.learner.advance(n_rounds)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("learner"), name)

    def __call__(self, done: Round) -> str | None:
        task, self.round = self.round, None
        stops = task.call_on_fit_task_end(
            **self.at_end, reconstruction_attributes=self._stage
        )
        return "callback" if stops else None

    def finish(self) -> None:
        """The estimator is fitted by now. A round is open if it kept no member."""
        for task in self.round, self.context:
            if task is not None:
                task.call_on_fit_task_end(**self.at_end, reconstruction_attributes={})

    def _stage(self) -> dict[str, Any]:
        """The attributes of a fitted estimator that knows its totals on X."""
        model = self.model()
        known = self.at_end["X"], self._running.totals.copy()
        return {"_model": model, "_known_totals": known, "_sample_weight": None}

    @cached_property
    def _running(self) -> RunningTotals:
        rows = self.model().schema.read(self.table)
        return RunningTotals(self.learner.ensemble, rows)
