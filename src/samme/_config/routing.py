"""Get the boosting weights, and the user's fit parameters, to the base estimator."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import NamedTuple

from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from samme._data.arrays import row_count, take_rows
from samme._types import CrossValidation, Estimator


class UnknownArgument(TypeError, ValueError):
    """A TypeError as any function raises, and a ValueError as all bad input gives."""


class FitParameters(NamedTuple):
    """The user's further arguments for the base estimator's `fit`.

    Members are fitted with routing off where possible: the weights are ours to place,
    and with it on, each step of a Pipeline would have to ask for or refuse them.
    """

    values: Mapping[str, object] = {}
    need_routing: bool = False

    def at(self, rows: NDArray, n_rows: int) -> "FitParameters":
        """Return the arguments, with those of `n_rows` values cut to these rows."""
        return self._replace(
            values={
                name: take_rows(value, rows) if row_count(value) == n_rows else value
                for name, value in self.values.items()
            }
        )


def weight_keyword(estimator: Estimator | None) -> str | None:
    """Return the keyword of `fit` that takes the weights of rows, if there is one."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def routed(
    base: Estimator | None,
    cv: CrossValidation,
    given: dict[str, object],
    groups: ArrayLike | None,
    route: Callable[..., Bunch],
) -> tuple[FitParameters, Mapping[str, object]]:
    """Share out `fit`'s further arguments between the base's `fit` and `cv.split`.

    `route` is the booster's metadata routing, for when that is turned on.
    """
    if weight_keyword(base) in given:
        raise ValueError(
            f"Boosting sets {weight_keyword(base)} itself. Pass sample_weight instead."
        )
    is_routed = get_config()["enable_metadata_routing"]
    is_taken = is_routed and (base is not None or hasattr(cv, "get_metadata_routing"))
    if unknown := [name for name in given if not (is_taken or _takes(base, name))]:
        raise UnknownArgument(
            f"fit takes no argument {unknown[0]!r}, and nor does the base estimator. "
            "To say which rows to hold out, set cv, or pass groups. Except in a CV "
            "estimator, X_val and y_val also serve."
        )
    with_groups = {} if groups is None else {"groups": groups}
    if _wants_groups(base, is_routed):
        given = given | with_groups
    if not (given and is_routed):
        return FitParameters(given), with_groups
    routes = route(**given)
    for_base = FitParameters(routes.estimator.fit, need_routing=True)
    if isinstance(base, Pipeline):
        for_base = FitParameters(_by_step(base, for_base.values))
    return for_base, with_groups | routes.splitter.split


def _wants_groups(base: Estimator | None, is_routed: bool) -> bool:
    """Tell whether the base's `fit` should get `groups`, as a search's does.

    Others that take any keyword may refuse this one.
    """
    if is_routed:
        return bool(get_routing_for_object(base).consumes("fit", ["groups"]))
    is_search = hasattr(base, "cv") and _takes(base, "groups")
    return is_search or (base is not None and has_fit_parameter(base, "groups"))


def _takes(base: Estimator | None, name: str) -> bool:
    """Tell whether the base's `fit` accepts a keyword of this name."""
    if isinstance(base, Pipeline):
        return "__" in name
    taken = signature((DecisionTreeClassifier if base is None else base).fit).parameters
    return name in taken or any(p.kind is p.VAR_KEYWORD for p in taken.values())


def _by_step(estimator: Estimator, given: Mapping[str, object]) -> Mapping[str, object]:
    """Route through a Pipeline, and name the results as its `fit` does unrouted."""
    if not (given and isinstance(estimator, Pipeline)):
        return given
    return {
        f"{step}__{name}": value
        for step, methods in process_routing(estimator, "fit", **given).items()
        if step in estimator.named_steps  # a Pipeline also routes to its callbacks
        for name, value in _by_step(
            estimator[step], methods.get("fit_transform") or methods.get("fit", {})
        ).items()
    }


def routing_without_weights(base: Estimator | None) -> MetadataRequest | MetadataRouter:
    """Return the base's requests, less the weights, which reach it through boosting."""
    routing = get_routing_for_object(base)
    waiting = [routing]
    while waiting:
        node = waiting.pop()
        if isinstance(node, MetadataRouter):
            waiting += [pair.router for _, pair in node]
            continue
        for request in (node.fit, node.transform, node.score):
            if "sample_weight" in request.requests:
                request.add_request(param="sample_weight", alias=False)
    return routing
