"""What the CV estimators try: a way to boost, on the user's columns or on more."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from samme._config.config import Config
from samme._data.dataset import Part
from samme._data.derived import Derived, with_derived
from samme._learners.setup import Plan, users_plan
from samme._selection.ladder import Rung, default_plan
from samme._selection.schedule import FIRST_RUN
from samme._selection.trial import speed_up
from samme._types import Floats

RATES = 0.3, 1.0, 0.1  # for the user's estimator, from the likeliest to do well


class Candidate(NamedTuple):
    rate: float
    rung: Rung | None = None  # of the default tree
    has_derived: bool = False

    @property
    def name(self) -> str:
        name, rung = f"rate {self.rate:g}", self.rung
        if rung:
            size = f"{rung.max_leaf_nodes} leaves" if rung.max_leaf_nodes else "deep"
            cuts = ", random cuts" if rung.splitter == "random" else ""
            name = f"{size}{cuts}, {name}"
        return f"{name}, derived columns" if self.has_derived else name

    def plan(self, config: Config, train: Part, n_classes: int, n_rounds: int) -> Plan:
        """The default tree's rate is raised or lowered to go as far in these rounds."""
        if not self.rung:
            return users_plan(config, n_classes).faster(self.rate)
        plan = default_plan(config, self.rung, train.X.shape, n_classes)
        return plan.faster(min(FIRST_RUN / n_rounds, speed_up(config, self.rung)))


@dataclass
class Extension:
    """Some derived columns of the training table, which may be none."""

    derived: Sequence[Derived] = ()
    times: dict[int, Floats] = field(default_factory=dict)  # for all the given rows

    def of(self, part: Part) -> Part:
        if not self.derived:
            return part
        times = {j: seconds[part.positions] for j, seconds in self.times.items()}
        return part._replace(X=with_derived(part.X, self.derived, times))

    def config(self, config: Config, train: Part) -> Config:
        if not self.derived:
            return config
        sources = [column.sources for column in self.derived]
        constraints = config.constraints.extended(train.X.shape[1], sources)
        return replace(config, constraints=constraints)
