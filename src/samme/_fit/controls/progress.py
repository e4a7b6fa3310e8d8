"""Show a progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from tqdm import tqdm

from samme._algorithm.loop import Control, Round
from samme._config.config import Config
from samme._model.ensemble import Ensemble
from samme._model.totals import FollowedRows


@contextmanager
def progress_bar(
    config: Config, ensemble: Ensemble, training: FollowedRows
) -> Iterator[Control | None]:
    def advance(done: Round) -> None:
        errors = (
            f"member error={done.member.error:.4f}, training error={training.error:.4f}"
        )
        bar.set_postfix_str(errors, refresh=False)
        bar.update()

    if not config.verbose or sys.stderr is None:  # as under pythonw
        yield None
        return
    if config.is_automatic:
        rule = asdict(ensemble.rule)
        chosen = ", ".join(f"{name}={rule[name]:g}" for name in list(rule)[1:])
        tree = " ".join(repr(ensemble.base).split())
        tqdm.write(f"Boosting {tree} with {chosen}", sys.stderr)
    name, n_done = ensemble.rule.name, len(ensemble.members)
    with tqdm(
        desc=name, total=config.n_estimators, initial=n_done, unit="round"
    ) as bar:
        yield advance
