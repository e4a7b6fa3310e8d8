"""Each row meets its own label, or else the table is refused."""

import datetime as dt

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")
spread = pytest.importorskip("samme.dask")
pairing = pytest.importorskip("samme.dask._pairing")

IDS = np.arange(340)
FRAME = pd.DataFrame({"a": IDS, "b": 1.0, "k": IDS % 47, "y": IDS})


def table(n_partitions=4):
    """Return FRAME as a Dask frame. A row's "a" and "y" are both its number."""
    return dd.from_pandas(FRAME, n_partitions)


def shuffled(before, after, method, **options):
    """Return the table, lazily shuffled from `before` partitions into `after`."""
    return table(before).shuffle(
        "k", npartitions=after, shuffle_method=method, **options
    )


def merged(method, **options):
    """Return the table, lazily merged with its keys, which only reorders its rows."""
    keys = dd.from_pandas(pd.DataFrame({"k": range(47)}), 2)
    return table().merge(keys, on="k", shuffle_method=method, **options)


def gathered(X, **by_row):
    """Return the first column of X and each of `by_row`, as a fit would pair them."""
    with pairing.Cluster(None) as cluster:
        partitions = cluster.run(pairing.paired(X, cluster, **by_row))
    rows, *values = [np.concatenate(parts) for parts in zip(*partitions, strict=True)]
    return rows[:, 0], *values


SHUFFLES = {
    "tasks": lambda: shuffled(4, 4, "tasks"),
    "in stages": lambda: shuffled(4, 4, "tasks", max_branch=2),
    "in stages, into more": lambda: shuffled(34, 40, "tasks"),
    "from one partition": lambda: shuffled(1, 4, "tasks"),
    "p2p": lambda: shuffled(4, 5, "p2p"),
    "simple": lambda: shuffled(4, 4, "simple"),
    "set_index": lambda: table().set_index("k"),
    "sort": lambda: table().sort_values("k", shuffle_method="tasks"),
    "merge by tasks": lambda: merged("tasks", broadcast=False),
    "merge by p2p": lambda: merged("p2p", broadcast=False),
    "broadcast merge": lambda: merged("tasks", broadcast=True),
}


@pytest.mark.parametrize("kind", SHUFFLES)
def test_a_shuffled_table_takes_labels_only_from_itself(client, kind):
    frame = SHUFFLES[kind]()
    X = frame[["a", "b"]]
    for rows in X, X.values:
        for y in IDS, da.from_array(IDS, 85), table()["y"]:
            with pytest.raises(ValueError, match=r"X and y .* same shuffle.*persist"):
                gathered(rows, y=y)
    with pytest.raises(ValueError, match=r"X and y .* same shuffle.*persist"):
        gathered(table(), y=frame["y"])
    first, y = gathered(X, y=frame["y"])
    assert_array_equal(first, y)
    assert_array_equal(np.sort(y), IDS)


def test_a_fit_refuses_a_shuffle_in_stages_until_it_is_persisted(client):
    frame = shuffled(34, 40, "tasks")
    model = spread.SAMMEClassifier(n_estimators=1)
    with pytest.raises(ValueError, match="persist"):
        model.fit(frame[["a"]], IDS > 99)
    kept = frame.persist()
    assert_array_equal(*gathered(kept[["a"]], y=kept["y"].compute()))


def test_a_shuffle_on_disk_is_refused_even_with_labels_from_itself(client):
    for frame in shuffled(4, 4, "disk"), merged("disk", broadcast=False):
        array = frame[["a", "y"]].values
        for X, y in (frame[["a"]], frame["y"]), (array, array[:, 1]):
            with pytest.raises(ValueError, match=r"another order each time.*persist"):
                gathered(X, y=y)
            with pytest.raises(ValueError, match=r"another order each time.*persist"):
                pairing.as_computed(X)


IN_ORDER = {
    "more partitions": lambda: table(1).repartition(npartitions=4),
    "fewer partitions": lambda: table().repartition(npartitions=3),
    "centred": lambda: (t := table()).assign(b=t["k"] - t["k"].mean()),
    "rolling": lambda: (t := table()).assign(b=t["k"].rolling(3, center=True).mean()),
    "cumulative": lambda: (t := table()).assign(b=t["k"].cumsum()),
    "cut by columns": lambda: da.from_array(FRAME.to_numpy(), (-1, 1)).rechunk((85, 4)),
}


@pytest.mark.parametrize("kind", IN_ORDER)
def test_steps_that_keep_the_order_take_labels_from_memory(client, kind):
    assert_array_equal(*gathered(IN_ORDER[kind](), y=IDS))


@pytest.mark.parametrize(
    "groups",
    [
        IDS / 2,
        IDS.astype(str),
        IDS.astype(str).astype(object),
        IDS.astype("M8[D]"),
        np.array([dt.date.fromordinal(1 + i) for i in range(len(IDS))]),
        pd.Series(IDS.astype(str), dtype="category"),
    ],
)
def test_a_further_argument_of_any_dtype_goes_with_its_rows(client, groups):
    first, y, paired = gathered(table(), y=table()["y"], groups=groups)
    assert_array_equal(first, y)
    assert_array_equal(paired, np.asarray(groups))


def test_an_array_of_sparse_chunks_is_refused(client):
    X = da.from_array(FRAME.to_numpy(), (85, 4)).map_blocks(sparse.csr_matrix)
    with pytest.raises(ValueError, match="dense Dask array"):
        spread.SAMMEClassifier().fit(X, IDS > 99)
