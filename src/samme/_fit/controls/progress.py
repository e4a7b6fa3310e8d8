"""Show a progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from samme._algorithm.loop import Control, Round
from samme._fit.config import Config
from samme._fit.controls.divergence import DivergenceCheck
from samme._model.ensemble import Ensemble


@contextmanager
def progress_bar(
    config: Config, ensemble: Ensemble, training: DivergenceCheck
) -> Iterator[Control | None]:
    def advance(done: Round) -> None:
        errors = (
            f"member error={done.member.error:.4f}, training error={training.error:.4f}"
        )
        bar.set_postfix_str(errors, refresh=False)
        bar.update()

    if not config.verbose:
        yield None
        return
    name, n_done = ensemble.rule.name, len(ensemble.members)
    with tqdm(
        desc=name, total=config.n_estimators, initial=n_done, unit="round"
    ) as bar:
        yield advance
