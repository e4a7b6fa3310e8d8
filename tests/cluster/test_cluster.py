"""Fits on a real cluster of two processes, on loopback."""

import gc
import pickle
import subprocess
import sys
import time

import numpy as np
import pytest
from helpers import (
    assert_monotone,
    assert_same_model,
    by_shop_and_label,
    customers,
    logistic,
    messy,
    paths,
    tree,
    untied,
    with_holes,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import samme
from samme.inspection import encode

dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")
pd, spread = pytest.importorskip("pandas"), pytest.importorskip("samme.dask")

DATA = make_classification(9000, 10, n_informative=6, n_classes=3, random_state=0)
X, y, X_TEST, Y_TEST = (a[rows] for rows in np.s_[:6000, 6000:] for a in DATA)


@pytest.fixture
def Spread(Booster, client):
    return getattr(spread, Booster.__name__)


def chunked(*arrays, chunks=2000):
    return [da.from_array(a, (chunks, *a.shape[1:])) for a in arrays]


def loss(model, X=X_TEST, y=Y_TEST):
    return log_loss(y, model.predict_proba(X))


def n_tasks(client):
    return client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


def assert_released(client):
    deadline = time.monotonic() + 30
    while n_tasks(client) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert n_tasks(client) == 0


@pytest.mark.parametrize("base", [tree(3, min_samples_leaf=9), GaussianNB()])
def test_with_room_for_all_rows_it_is_the_local_fit(Booster, Spread, base):
    X, y, weights = untied(3, 600)
    weights[200:400] = 0
    options = {"n_estimators": 3, "temperature": 2.0, "class_weight": "balanced"}
    here = Booster(base, **options).fit(X, y, weights)
    there = Spread(base, **options).fit(*chunked(X, y, weights, chunks=200))
    assert_allclose(there.estimator_errors_, here.estimator_errors_, atol=1e-9)
    assert_allclose(there.predict_proba(X), here.predict_proba(X), atol=1e-7)


def test_errors_and_leaves_come_from_all_rows(client):
    model = spread.SAMMEClassifier(n_estimators=4, sample_size=500, random_state=0)
    holes = np.where(X > 2, np.nan, X)
    model, weights = model.fit(*chunked(holes, y)).to_local(), np.ones(len(y))
    for member, error, alpha in zip(
        model.estimators_,
        model.estimator_errors_,
        model.estimator_weights_,
        strict=True,
    ):
        leaves, wrong = member.apply(holes), member.predict(holes) != y
        shares = np.bincount(leaves, weights * (y == 1))[leaves]
        shares /= np.bincount(leaves, weights)[leaves]
        assert_allclose(member.predict_proba(holes)[:, 1], shares, atol=1e-6)
        assert error == pytest.approx(np.average(wrong, weights=weights))
        weights *= np.exp(alpha * wrong)


def test_sorted_empty_and_unequal_partitions_do_as_well(Booster, Spread):
    order, chunks = y.argsort(), (0, 3, 1500, 0, 4000, 497)
    model = Spread(n_estimators=12, random_state=0)
    model.fit(*chunked(X[order], y[order], chunks=chunks))
    here = Booster(n_estimators=12, random_state=0).fit(X, y)
    assert loss(model) < 1.08 * loss(here)


@pytest.mark.parametrize(
    "base", [tree(6), GaussianNB(), KNeighborsClassifier(algorithm="brute")]
)
def test_any_base_gets_a_sample_and_a_temperature(Booster, Spread, base):
    model = Spread(base, n_estimators=3, sample_size=2500, random_state=0)
    here = Booster(base, n_estimators=3, random_state=0).fit(X, y)
    assert loss(model.fit(*chunked(X, y))) < 1.25 * loss(here)


def test_parquet_with_strings_dates_and_gaps(client, tmp_path):
    (frame, labels), (new, truth) = messy(3000), messy(1000, seed=1)
    frame, new = (f.drop(columns=["day", "dose"]) for f in (frame, new))
    ids = np.random.default_rng(0).integers(1500, size=4000).astype(object)
    frame["id"], new["id"] = np.split("id" + ids.astype(str).astype(object), [3000])
    whole = frame.assign(y=np.array(["a", "b", "c"])[labels]).sort_values("label")
    dd.from_pandas(whole.reset_index(drop=True), 4).to_parquet(tmp_path)
    table = dd.read_parquet(tmp_path)
    options = {"n_estimators": 12, "random_state": 0}
    model = spread.SAMMERClassifier(**options).fit(table.drop(columns="y"), table["y"])
    here = samme.SAMMERClassifier(**options).fit(frame, labels)
    assert loss(model, new, model.classes_[truth]) < 1.05 * loss(here, new, truth)
    assert model.feature_names_in_.tolist() == list(frame)
    lazy = model.predict_proba(dd.from_pandas(new, 3))
    assert_array_equal(lazy.compute(), model.to_local().predict_proba(new))
    right = model.predict(whole.drop(columns="y")) == whole["y"]
    assert model.score(table.drop(columns="y"), table["y"]) == right.mean()
    assert encode(model.to_local(), new).shape == (1000, new.shape[1] + 1)  # the id's


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Parquet files with tied keys, and a column that Dask need not read."""
    frame = pd.DataFrame(X[:600, :3], columns=list("abc")).assign(k=np.arange(600) % 7)
    path = tmp_path_factory.mktemp("stored")
    dd.from_pandas(frame.assign(y=frame["a"] > 0), 4).to_parquet(path)
    return dd.read_parquet(path)


def merged(table, **options):
    keys = dd.from_pandas(pd.DataFrame({"k": range(7)}), 2)
    return table.merge(keys, on="k", **options)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.set_index("k"),
        lambda table: table.sort_values("k", shuffle_method="tasks"),
        lambda table: merged(table, broadcast=True),
        lambda table: table.fillna(0),  # whose reads Dask joins into fewer partitions
    ],
)
def test_rows_keep_their_labels_and_their_order(client, stored, change):
    table, model = change(stored), spread.SAMMEClassifier(tree(1), n_estimators=1)
    rows, labels = table[["a", "b"]], table["y"]
    model.set_params(temperature=1.0).fit(rows, labels, 1 + labels)
    assert model.estimator_errors_[0] == 0
    assert model.score(rows, labels) == 1
    assert_array_equal(model.predict(rows).compute(), rows.compute()["a"] > 0)


def test_a_source_that_draws_at_random_is_run_once_for_x_and_y(client, stored):
    table = stored.map_partitions(lambda part: part.sample(frac=1))
    model = spread.SAMMEClassifier(tree(1), n_estimators=1, temperature=1.0)
    assert model.fit(table[["a", "b"]], table["y"]).estimator_errors_[0] == 0


def test_rows_in_no_sure_order_must_be_persisted(client, stored):
    model = spread.SAMMEClassifier(tree(1), n_estimators=1, temperature=1.0)
    on_disk = stored.shuffle("k", shuffle_method="disk")
    kept = on_disk.persist()
    model.fit(kept[["a"]], kept["y"].compute())
    assert model.score(stored[["a"]].fillna(0), stored.persist()["y"]) == 1
    with pytest.raises(ValueError, match=r"another order each time.*persist"):
        model.predict(on_disk[["a"]])
    with pytest.raises(ValueError, match=r"sorted lazily.*persist"):
        model.predict(stored[["a"]].sort_values("a"))
    for table in (
        on_disk,
        stored.shuffle("k"),
        stored.shuffle("k", shuffle_method="tasks"),
        merged(stored, broadcast=False),
    ):
        for rows, labels in (table[["a"]], y[:600]), (table.values, table["y"].values):
            with pytest.raises(ValueError, match="persist"):
                model.fit(rows, labels)


def test_errors_name_what_does_not_fit_the_partitions(client):
    frame = pd.DataFrame({"a": X[:90, 0], "y": y[:90]})
    even, model = dd.from_pandas(frame, 2), spread.SAMMEClassifier(tree(1))
    rows, uneven = even[["a"]], even.repartition(divisions=[0, 9, 89])["y"]
    model.set_params(n_estimators=1, temperature=1.0).fit(rows, even["y"])
    for method in model.fit, model.score:
        with pytest.raises(ValueError, match=r"partition of X .* that of y"):
            method(rows, uneven)
        with pytest.raises(ValueError, match=r"partition of X .* of sample_weight"):
            method(rows, even["y"], uneven)
    with pytest.raises(ValueError, match="to_frame"):
        model.fit(even["a"], even["y"])
    model.set_params(early_stopping=True)
    with pytest.raises(ValueError, match="90 rows, but y_val has 5"):
        model.fit(rows, even["y"], X_val=rows, y_val=y[:5])


@pytest.mark.parametrize("n_common", [0, 20])
@pytest.mark.filterwarnings("ignore:Column 'a' holds numbers")
def test_marks_outside_the_sample_are_missing(client, monkeypatch, n_common):
    monkeypatch.setattr("samme.dask._classifiers.MOST_GATHERED", 300)
    frame = pd.DataFrame({"a": X[:, 0].round(2).astype(str), "y": X[:, 0] > 0})
    frame.loc[[5, 4001], "a"] = "?", "n/a"
    frame.loc[range(99, 99 + 10 * n_common), "a"] = "-"
    table = dd.from_pandas(frame, 2)
    model = spread.SAMMEClassifier(tree(1), n_estimators=1, random_state=0)
    with pytest.warns(UserWarning, match="Column 'a' .* taken as missing") as caught:
        model.fit(table[["a"]], table["y"])
    assert len(caught) == 1
    assert np.isnan(encode(model, frame.loc[[5, 4001], ["a"]])).all()


def test_ordered_categories_keep_the_order_of_every_partition(client):
    def column(*orders):
        parts = [pd.Categorical(o * 9, o, ordered=True) for o in map(list, orders)]
        parts = [pd.DataFrame({"grade": part}) for part in parts]
        rows = dd.from_map(lambda i: parts[i], range(len(parts)), meta=parts[0][:0])
        model = spread.SAMMEClassifier(tree(2), n_estimators=1, temperature=1.0)
        return model.fit(rows, rows["grade"] == "x")._model.schema.columns[0]

    assert column("bx", "za", "zabx").values == list("zabx")
    with pytest.warns(UserWarning, match="disagree on the order .* 'grade'"):
        assert not column("abx", "xa").is_ordered


def test_predictions_are_lazy_and_by_partition(Spread):
    # The labels are cut otherwise than the rows.
    model = Spread(n_estimators=3).fit(
        da.from_array(X, (2500, 4)), da.from_array(y, 999)
    )
    (rows,) = chunked(X_TEST, chunks=(1000, 0, 2000))
    for method in "predict", "predict_proba", "decision_function", "apply":
        lazy = getattr(model, method)(rows)
        assert [n for n in lazy.chunks[0] if n] == [1000, 2000]
        assert_array_equal(lazy.compute(), getattr(model.to_local(), method)(X_TEST))
    with pytest.raises(ValueError, match="needs X in memory"):
        next(model.staged_predict(rows))


def test_the_local_model_needs_no_dask(client, tmp_path):
    model = spread.SAMMERClassifier(n_estimators=3, client=client)
    assert clone(model).client is client
    local = model.fit(*chunked(X, y)).to_local()
    assert type(local) is samme.SAMMERClassifier
    assert not hasattr(local, "sample_weight_")
    assert_same_model(pickle.loads(pickle.dumps(model)), local, X)
    (tmp_path / "model").write_bytes(pickle.dumps(local))
    code = (
        "import pickle, sys; sys.modules['dask'] = sys.modules['distributed'] = None;"
        "print(pickle.load(open(sys.argv[1], 'rb')).n_estimators_); import samme.dask"
    )
    command = [sys.executable, "-c", code, tmp_path / "model"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == "3\n"
    assert "samme[dask]" in result.stderr
    with pytest.raises(ValueError, match="from a fit on a cluster"):
        local.set_params(warm_start=True).fit(X, y)


def test_early_stopping_and_progress(Spread, capsys):
    model = Spread(early_stopping=True, n_iter_no_change=2, tol=0.05, verbose=1)
    X_val, y_val = chunked(X_TEST, Y_TEST)
    model.set_params(scoring="accuracy").fit(*chunked(X, y), X_val=X_val, y_val=y_val)
    assert model.stop_reason_ == "early_stopping"
    kept = model.validation_score_[model.n_estimators_]
    assert kept == pytest.approx(model.score(X_val, y_val))
    assert "member error" in capsys.readouterr().err


def after_each_round(model, action):
    """Fit, with a scorer that acts."""
    stages = []

    def scorer(stage, X, y):
        if len(X) == 9:
            stages.append(action(len(stages)))
        return 0.0

    model.set_params(early_stopping=True, scoring=scorer)
    model.fit(*chunked(X, y, chunks=1000), X_val=X[:9], y_val=y[:9])
    return stages


@pytest.mark.parametrize("base", [None, GaussianNB()])
def test_a_lost_worker_changes_nothing(client, base):
    model = spread.SAMMERClassifier(
        base, n_estimators=5, sample_size=999, random_state=0
    )
    after_each_round(calm := clone(model), lambda stage: None)

    def kill(stage):
        if stage == 3:
            held = client.has_what()
            address = max(held, key=lambda worker: len(held[worker]))
            nannies = client.cluster.workers.values()
            next(
                n for n in nannies if n.worker_address == address
            ).process.process.kill()

    before = set(client.nthreads())
    after_each_round(model, kill)
    assert_same_model(model, calm, X_TEST)
    client.wait_for_workers(2, timeout=120)
    assert set(client.nthreads()) != before


def test_the_number_of_workers_changes_nothing(client):
    model = spread.SAMMEClassifier(n_estimators=3, random_state=0)
    two = clone(model).fit(*chunked(X, y, chunks=600))
    options = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as small,
        distributed.Client(small, set_as_default=False) as one,
    ):
        model.set_params(client=one).fit(*chunked(X, y, chunks=600))
    assert_same_model(model, two, X_TEST)


def test_the_graph_does_not_grow(client):
    gc.collect()
    assert_released(client)
    sizes = after_each_round(
        spread.SAMMEClassifier(n_estimators=18), lambda _: n_tasks(client)
    )
    assert min(sizes[-5:]) <= max(sizes[1:4])


@pytest.mark.parametrize("kind", [KeyboardInterrupt, ZeroDivisionError])
def test_an_interrupted_fit_releases_the_cluster(client, kind):
    def interrupt(stage):
        if stage == 2:
            raise kind

    model = spread.SAMMEClassifier()
    with pytest.raises(kind) as caught:
        after_each_round(model, interrupt)
    assert_released(client)
    assert caught.traceback
    assert not hasattr(model, "classes_")


def test_conflicting_rows_in_two_partitions_do_not_take_over(client):
    """If the pair held all the weight, every member would get half of it wrong."""
    rows = np.vstack([X[:1000], X[:1]])
    labels = np.append(X[:1000, 0] > 0, X[0, 0] <= 0)
    model = spread.SAMMERClassifier(n_estimators=12, learning_rate=1.0, random_state=0)
    model.set_params(min_samples_leaf=1, max_leaf_nodes=None, max_features=None)
    capped = model.fit(*chunked(rows, labels, chunks=501)).estimator_errors_
    assert capped.max() < 0.45


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"warm_start": True}, "warm_start"),
        ({"subsample": 0.5}, "subsample"),
        ({"sample_size": None}, "sample_size"),
        ({"max_bins": None}, "max_bins"),
        ({"early_stopping": True}, "validation_fraction"),
        ({"estimator": SVC(kernel="precomputed")}, "pairs"),
    ],
)
def test_what_cannot_work_is_refused_by_name(options, name):
    with pytest.raises(ValueError, match=f"cannot have .*{name}"):
        spread.SAMMEClassifier(**options).fit(*chunked(X, y))


def test_bad_tables_are_refused(client):
    model, (rows, labels) = spread.SAMMEClassifier(n_estimators=1), chunked(X, y)
    with pytest.raises(TypeError, match="fits Dask arrays and frames"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="6,000 rows, but y has 5,999"):
        model.fit(rows, labels[1:])
    with pytest.raises(ValueError, match="no rows of positive weight"):
        model.fit(rows, labels, 0 * labels)
    with pytest.raises(ValueError, match=r"Column \d of X holds inf"):
        model.fit(da.where(rows > 5, np.inf, rows), labels)
    assert_released(client)


@pytest.mark.parametrize("base", [None, tree(6)])
def test_scattered_groups_are_held_out_whole(client, base):
    X, y, groups = customers(400)
    new, rows = customers(1000, seed=1)[:2], np.random.default_rng(0).permutation(3200)
    arguments = chunked(X[rows], y[rows], chunks=1600)
    model = spread.SAMMERClassifier(base, n_estimators=12, random_state=0)
    assert loss(model.fit(*arguments), *new) > 0.8
    names = da.from_array(np.char.mod("c%d", groups[rows]), 1600)
    assert loss(model.fit(*arguments, groups=names), *new) < 0.68
    with pytest.raises(ValueError, match="groups has 3,199"):
        model.fit(*arguments, groups=groups[1:])
    with pytest.raises(ValueError, match="a list of splits"):
        model.set_params(cv=[(rows[:9], rows[9:])]).fit(*arguments)


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.filterwarnings("ignore:.*categories that the model does not know")
def test_a_customers_name_is_not_learnt(client, is_shuffled):
    X, y, groups = customers(1400)
    frame = pd.DataFrame(X).add_prefix("x").assign(name=np.char.mod("c%d", groups))
    train = frame[:3200].assign(y=y[:3200])
    train = train.sample(frac=1, random_state=0) if is_shuffled else train
    rows = dd.from_pandas(train.reset_index(drop=True), 2)
    model = spread.SAMMERClassifier(n_estimators=25, random_state=0)
    model.set_params(cv="auto" if is_shuffled else "blocks")
    groups = rows["name"] if is_shuffled else None
    model.fit(rows.drop(columns="y"), rows.y, groups=groups)
    assert loss(model, frame[3200:], y[3200:]) < (np.log(2) if is_shuffled else 0.66)


def test_a_category_that_matters_only_with_another_column(client):
    rng = np.random.default_rng(0)
    codes, x = rng.integers(40, size=9000), rng.normal(size=9000)
    frame = pd.DataFrame({"word": np.char.mod("w%d", codes), "x": x})
    y = (x > 0) == (codes % 2 == 1)
    rows = dd.from_pandas(frame[:6000].assign(y=y[:6000]), 2)
    model = spread.SAMMERClassifier(n_estimators=30, random_state=0).fit(
        rows.drop(columns="y"), rows.y
    )
    assert model.score(frame[6000:], y[6000:]) > 0.97


def test_a_new_run_has_the_starting_weights(client, monkeypatch):
    monkeypatch.setattr("samme._selection.budgets.RUN_LENGTH", 10)
    X, y = logistic(800, 0)  # noisy, so that every member errs
    model = spread.SAMMERClassifier(n_estimators=11, random_state=0)
    model.fit(*chunked(X, y, chunks=400))
    unweighted = [np.mean(member.predict(X) != y) for member in model.estimators_]
    has_equal_weights = np.isclose(model.estimator_errors_, unweighted)
    assert np.flatnonzero(has_equal_weights).tolist() == [0, 10]


def test_constraints_hold(Spread):
    X, y = make_classification(3000, 5, n_informative=3, random_state=0)
    X, directions = with_holes(X), [1, -1, 0, 1, 0]
    model = Spread(n_estimators=5, sample_size=400, random_state=0)
    with_base = clone(model).set_params(estimator=tree(6, monotonic_cst=directions))
    model.set_params(monotonic_cst=directions, interaction_cst=[[0, 1, 2]])
    for fitted in model.fit(*chunked(X, y)), with_base.fit(*chunked(X, y)):
        assert_monotone(fitted.decision_function, X, directions)
    assert all(path <= {0, 1, 2} or path <= {3, 4} for path in paths(model))


def test_a_partition_with_its_columns_swapped_is_refused(client):
    frame = pd.DataFrame({"a": X[:200, 0], "b": X[:200, 1]})
    parts = [frame[:100], frame[100:][["b", "a"]]]
    table = dd.from_delayed([*map(dask.delayed, parts)], frame[:0], verify_meta=False)
    with pytest.raises(ValueError, match=r"partition has the columns \['b', 'a'\]"):
        spread.SAMMEClassifier(n_estimators=2).fit(table, y[:200])


def test_dates_that_dask_made_into_text_are_dates(client):
    frame = pd.DataFrame({"day": pd.date_range("2020", periods=200).date})
    model = spread.SAMMERClassifier(n_estimators=5, cv="rows")
    is_late = np.arange(200) >= 100
    model.fit(dd.from_pandas(frame[::2], 2), is_late[::2])
    assert model.score(frame[1::2], is_late[1::2]) > 0.95


def test_sorted_rows_give_a_useful_model_and_a_warning(Spread):
    train, new = by_shop_and_label(0)
    model = Spread(n_estimators=25, categorical_features=[1], random_state=0)
    with pytest.warns(samme.RowOrderWarning):
        model.fit(*chunked(*train))
    assert loss(model, *new) < 0.55


@pytest.mark.parametrize("kind", ["copies", "one weight", "Pareto"])
def test_a_heavy_row_is_one_row(client, kind):
    (X, y), new = logistic(4000, 0), logistic(6000, 1)
    rng, model = np.random.default_rng(0), spread.SAMMERClassifier(random_state=0)
    plain = loss(samme.SAMMERClassifier(n_estimators=20).fit(X, y), *new)
    if kind == "copies":
        rows = rng.permutation(8000)
        arguments = np.vstack([X, 0 * X])[rows], np.append(y, 0 * y)[rows]
    elif kind == "Pareto":
        arguments = X, y, 1 + rng.pareto(1.16, 4000)
    else:
        arguments = X, y, np.append(np.ones(3999), 1e9)
    model.set_params(n_estimators=20).fit(*chunked(*arguments, chunks=3000))
    assert loss(model, *new) < plain + (0.03 if kind == "copies" else 0.06)


def test_the_first_sample_keeps_a_rare_class(client, monkeypatch):
    monkeypatch.setattr("samme.dask._classifiers.MOST_GATHERED", 2000)
    X, y = logistic(40_000, 0, intercept=-6.5)
    seen = []

    class Splitter(KFold):
        def split(self, X, y, groups=None):
            seen.append(y)
            return super().split(X)

    model = spread.SAMMERClassifier(n_estimators=10, cv=Splitter(3), random_state=0)
    model.fit(*chunked(X, y, chunks=20_000))
    assert seen[0].sum() == y.sum() < len(seen[0]) < 2500
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.3)


def test_a_mistyped_label_that_weights_blow_up_is_named(client):
    model = spread.SAMMERClassifier(n_estimators=1, class_weight="balanced")
    with pytest.warns(UserWarning, match="class 7 has only one row"):
        model.fit(*chunked(X, np.append(y[1:], 7)))


def test_a_scorer_gets_no_weights_for_a_rare_class(client, monkeypatch):
    monkeypatch.setattr("samme.dask._classifiers.MOST_GATHERED", 300)
    X, y = chunked(*logistic(4000, 0, intercept=-4))
    model = spread.SAMMERClassifier(n_estimators=2, early_stopping=True)
    model.set_params(scoring=lambda stage, X, y: stage.score(X, y))
    assert model.fit(X, y, X_val=X, y_val=y).validation_score_[-1] > 0.9


def test_dates_and_numbers_that_are_text_in_a_csv(client, tmp_path, monkeypatch):
    monkeypatch.setattr("samme.dask._classifiers.MOST_GATHERED", 200)
    hours = np.random.default_rng(0).integers(9000, size=6000)
    frame = pd.DataFrame({"day": pd.Timestamp(0) + pd.to_timedelta(hours, "h")})
    frame["age"] = np.where(np.arange(6000) == 4321, "?", X[:, 0].astype(str))
    frame.assign(y=hours > 5000).to_csv(tmp_path / "table.csv", index=False)
    table = dd.read_csv(tmp_path / "table.csv", blocksize=100_000, dtype={"age": str})
    model = spread.SAMMERClassifier(n_estimators=9, random_state=0)
    with pytest.warns(UserWarning, match=r"'age' holds numbers, and in 1 .* '\?'"):
        model.fit(table[["day", "age"]], table["y"])
    assert model.score(table[["day", "age"]], table["y"]) > 0.97
    assert model.score(frame, hours > 5000) > 0.97
