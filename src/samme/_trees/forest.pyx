"""Trees laid end to end in a few arrays, which grow without the GIL."""

import numpy as np

from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from samme._trees.common cimport reserve

from samme._algorithm.table import ClassTable
from samme._trees.tree import NODE_DTYPES, Tree

DTYPES = [*map(np.dtype, [*NODE_DTYPES.values(), np.int64, np.int32, np.float64])]
cdef Py_ssize_t[N_ARRAYS] WIDTHS = [dtype.itemsize for dtype in DTYPES]


cdef extern from "Python.h":
    int PyBUF_SIMPLE
    int PyObject_GetBuffer(object array, Py_buffer* view, int flags) except -1
    void PyBuffer_Release(Py_buffer* view)


cdef void* address(array, int number) except? NULL:
    """Of a tree's array of this number, at far less cost than a typed memoryview."""
    cdef Py_buffer view
    if array.dtype is not DTYPES[number] and array.dtype != DTYPES[number]:
        raise TypeError(f"A tree has an array of {array.dtype}, not {DTYPES[number]}.")
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void* first = view.buf
    PyBuffer_Release(&view)
    return first


cdef Flat flat_of(tree, table=None) except *:
    """It points into the arrays of the tree, and of a table in place of its shares."""
    cdef Flat flat
    cdef int i
    table = table or tree.shares
    arrays = *tree[:N_NODE_ARRAYS], table.starts, table.labels, table.values
    for i, array in enumerate(arrays):
        (<void**> &flat)[i] = address(array, i)
    flat.n_nodes = len(tree.left)
    return flat


cdef class Forest:
    def __dealloc__(self):
        cdef int i
        free(self.ends.allocation)
        for i in range(N_ARRAYS):
            free(self.arrays[i].allocation)

    cdef int room_for(
        self, Py_ssize_t n_nodes, Py_ssize_t n_entries, Flat* tree
    ) except -1 nogil:
        """Point the tree at the space after the last one that was kept."""
        cdef Py_ssize_t i, size
        cdef char* first
        for i in range(N_ARRAYS):
            size = self.sizes[i] + (n_nodes + 1 if i <= N_NODE_ARRAYS else n_entries)
            first = <char*> reserve(&self.arrays[i], size * WIDTHS[i])
            (<void**> tree)[i] = first + self.sizes[i] * WIDTHS[i]
        tree.n_nodes = n_nodes
        return 0

    cdef int keep(self, Flat* tree) except -1 nogil:
        cdef Py_ssize_t i, size = sizeof(self.sizes)
        for i in range(N_ARRAYS):
            if i <= N_NODE_ARRAYS:
                self.sizes[i] += tree.n_nodes + (i == N_NODE_ARRAYS)
            else:
                self.sizes[i] += tree.starts[tree.n_nodes]
        self.n_trees += 1
        cdef char* ends = <char*> reserve(&self.ends, self.n_trees * size)
        memcpy(ends + (self.n_trees - 1) * size, self.sizes, size)
        return 0

    cdef list take_trees(self):
        """Those kept since the last call, as views of one copy."""
        cdef Py_ssize_t* ends = <Py_ssize_t*> self.ends.data
        cdef Py_ssize_t _, i
        cdef list arrays = [], trees = [], views
        for i in range(N_ARRAYS if self.n_trees else 0):
            arrays.append(np.empty(self.sizes[i], DTYPES[i]))
            memcpy(address(arrays[i], i), self.arrays[i].data, arrays[i].nbytes)
        for _ in range(self.n_trees):
            views = [
                arrays[i][ends[i - N_ARRAYS] if trees else 0 : ends[i]]
                for i in range(N_ARRAYS)
            ]
            trees.append(
                Tree(*views[:N_NODE_ARRAYS], ClassTable(*views[N_NODE_ARRAYS:]))
            )
            ends += N_ARRAYS
        self.n_trees = 0
        memset(self.sizes, 0, sizeof(self.sizes))
        return trees
