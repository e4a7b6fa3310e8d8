"""Add up the votes of fitted trees."""

cimport cython
from libc.stdint cimport int32_t, int64_t

from samme._trees.common cimport prefetch
from samme._trees.forest cimport Flat, flat_of
from samme._trees.predicting.routing cimport Route, Rows, Step, route_of

cdef enum:
    BATCH = 2048  # rows that pass through one tree while it is in the cache

cdef struct Ballot:
    Route route
    const int64_t* starts
    const int32_t* labels
    const double* votes
    Py_ssize_t width  # the entries of every node, or 0 if `starts` must tell


@cython.final
cdef class Voter:
    """A tree with its table of votes, packed for summing."""

    cdef object owned
    cdef Ballot ballot

    def __init__(self, tree, table, Py_ssize_t n_classes):
        cdef Flat flat = flat_of(tree, table)
        cdef Py_ssize_t node, i, width = 0, n_nodes = flat.n_nodes
        cdef bytearray dense = None, steps = bytearray(n_nodes * sizeof(Step))
        cdef double* votes = flat.shares
        if flat.starts[1] == 1 and flat.starts[n_nodes] == n_nodes:  # as in SAMME
            width = 1
        elif n_classes > 1 and n_classes * n_nodes <= 8 * flat.starts[n_nodes]:
            # Lists of uneven length cost more in wrong guesses than zeros do.
            dense, width = bytearray(n_nodes * n_classes * sizeof(double)), n_classes
            votes = <double*> <char*> dense
            for node in range(n_nodes):
                for i in range(flat.starts[node], flat.starts[node + 1]):
                    votes[node * n_classes + flat.labels[i]] = flat.shares[i]
        self.owned = steps, dense or table
        cdef Route route = route_of(&flat, NULL, <Step*> <char*> steps)
        self.ballot = Ballot(route, flat.starts, flat.labels, votes, width)


def add_votes(list voters, Rows X, double[:, ::1] totals):
    cdef int32_t leaves[BATCH]
    cdef Py_ssize_t start = 0, n, tree, n_trees = len(voters)
    cdef bytearray space = bytearray(n_trees * sizeof(Ballot))
    cdef Ballot* ballots = <Ballot*> <char*> space
    for tree in range(n_trees):
        ballots[tree] = (<Voter?> voters[tree]).ballot
    with nogil:
        while start < X.n_rows:
            n = min(<Py_ssize_t> BATCH, X.n_rows - start)
            for tree in range(n_trees):
                X.find_leaves(ballots[tree].route, start, start + n, leaves)
                vote(ballots[tree], leaves, n, &totals[start, 0], totals.shape[1])
            start += n


cdef inline void vote(
    Ballot ballot, int32_t* leaves, Py_ssize_t n, double* total, Py_ssize_t n_classes
) noexcept nogil:
    cdef Py_ssize_t row, leaf, i
    cdef const double* votes = ballot.votes
    if ballot.width == 1:
        for row in range(n):
            total[row * n_classes + ballot.labels[leaves[row]]] += votes[leaves[row]]
    elif ballot.width == 2:
        for row in range(n):
            leaf = 2 * <Py_ssize_t> leaves[row]
            total[0], total[1] = total[0] + votes[leaf], total[1] + votes[leaf + 1]
            total += 2
    elif ballot.width:
        for row in range(n):
            leaf = leaves[row]
            prefetch(votes + leaves[min(row + 16, n - 1)] * n_classes)
            for i in range(n_classes):
                total[i] += votes[leaf * n_classes + i]
            total += n_classes
    else:
        for row in range(n):
            for i in range(ballot.starts[leaves[row]], ballot.starts[leaves[row] + 1]):
                total[ballot.labels[i]] += votes[i]
            total += n_classes
