"""One fit of a plain estimator on rows in this process: choose or resume, and train."""

from samme._fit.controls.callbacks import Callbacks
from samme._fit.controls.early_stopping import AsEstimator
from samme._fit.fingerprint import fingerprint
from samme._fit.training import Trained, Training
from samme._fit.warm_start import WarmStart, recipe
from samme._learners.setup import members_random
from samme._model.totals import TrainSample
from samme._selection.budgets import plain_budget
from samme._selection.fitting import candidate_learner
from samme._selection.prepared import Problem
from samme._selection.search import Search


def fit_plain(
    problem: Problem,
    earlier: WarmStart | None,
    as_estimator: AsEstimator,
    callbacks: Callbacks | None,
) -> tuple[Trained, WarmStart]:
    """Boost the best candidate on all rows, going on from an `earlier` fit if given.

    Return the result, and what a later warm start needs. `as_estimator` wraps a model
    in mid-fit for a scorer.
    """
    config = problem.config
    search = Search(problem, plain_budget(config))
    choice = search.keep_best(earlier.choice if earlier else None)
    problem = search.problem
    data = problem.rows.for_members()
    learner = candidate_learner(
        problem,
        search.budget.candidates[choice],
        data.train,
        random=members_random(config.random_state),
        threads=problem.threads,
    )
    training = Training(
        search=search,
        data=data,
        learner=learner,
        train_sample=TrainSample(
            learner.ensemble, data.train, problem.draw_train_sample()
        ),
        class_totals=data.train.class_totals(len(data.classes)),
        as_estimator=as_estimator,
    )
    of_these_rows = fingerprint(problem) if config.warm_start else None
    if earlier:
        earlier.resume(problem, learner, training, of_these_rows)

    trained = training.run(callbacks)
    return trained, WarmStart(
        model=trained.model,
        sample_weight=problem.rows.by_given_row(learner.weights),
        seed=problem.seed,
        recipe=recipe(config),
        fingerprint=of_these_rows,
        choice=choice,
        states=training.checkpoint.states,
    )
