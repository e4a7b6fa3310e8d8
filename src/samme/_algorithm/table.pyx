"""Sparse tables of one number per class, such as the class shares of leaves."""

import numpy as np

from libc.stdint cimport int32_t, int64_t


cdef class ClassTable:
    """Row r has values[starts[r]:starts[r + 1]] at ascending labels, and 0 elsewhere.

    The kernels trust the row numbers they are given.
    """

    cdef readonly object starts, labels, values

    def __init__(self, starts, labels, values):
        self.starts = starts
        self.labels = labels
        self.values = values

    def __reduce__(self):
        return ClassTable, (self.starts, self.labels, self.values)

    @staticmethod
    def empty(n_rows, n_entries):
        return ClassTable(
            np.empty(n_rows + 1, np.int64),
            np.empty(n_entries, np.int32),
            np.empty(n_entries),
        )

    @staticmethod
    def from_dense(matrix):
        rows, labels = matrix.nonzero()
        return ClassTable(
            np.searchsorted(rows, np.arange(len(matrix) + 1)).astype(np.int64),
            labels.astype(np.int32),
            matrix[rows, labels].astype(np.float64),
        )

    @staticmethod
    def one_per_row(labels, value):
        return ClassTable(
            np.arange(len(labels) + 1, dtype=np.int64),
            labels.astype(np.int32, copy=False),
            np.full(len(labels), value, np.float64),
        )

    def trimmed(self):
        """Give back the room that `empty` left over."""
        n = self.starts[len(self.starts) - 1]
        return ClassTable(self.starts, self.labels[:n].copy(), self.values[:n].copy())

    def with_values(self, values):
        return ClassTable(self.starts, self.labels, values)

    def to_dense(self, n_classes):
        matrix = np.zeros((len(self.starts) - 1, n_classes))
        matrix[self.entry_rows(), self.labels] = self.values
        return matrix

    def entry_rows(self):
        """The row of each entry."""
        cdef const int64_t[::1] starts = self.starts
        result = np.empty(len(self.labels), np.intp)
        cdef Py_ssize_t[::1] rows = result
        cdef Py_ssize_t row, i
        for row in range(starts.shape[0] - 1):
            for i in range(starts[row], starts[row + 1]):
                rows[i] = row
        return result

    def top_labels(self):
        """Each row's first label with the largest value; 0 for an empty row."""
        cdef const int64_t[::1] starts = self.starts
        cdef const int32_t[::1] labels = self.labels
        cdef const double[::1] values = self.values
        result = np.zeros(starts.shape[0] - 1, np.int32)
        cdef int32_t[::1] top = result
        cdef Py_ssize_t row, i
        cdef double largest
        for row in range(top.shape[0]):
            largest = 0
            for i in range(starts[row], starts[row + 1]):
                if values[i] > largest:
                    largest = values[i]
                    top[row] = labels[i]
        return result

    def centred_at(
        self, const Py_ssize_t[::1] rows, const int32_t[::1] at, double n_classes
    ):
        """For each i, the value at (rows[i], at[i]) less the mean of that row."""
        cdef const int64_t[::1] starts = self.starts
        cdef const int32_t[::1] labels = self.labels
        cdef const double[::1] values = self.values
        result = np.empty(rows.shape[0])
        cdef double[::1] centred = result
        cdef double[::1] sums = np.zeros(starts.shape[0])
        cdef Py_ssize_t i, j = 0, row
        for row in range(starts.shape[0] - 1):
            for i in range(starts[row], starts[row + 1]):
                sums[row] += values[i]
        row = -1
        for i in range(rows.shape[0]):
            # Queries that run along one row, as a leaf's do, share the work.
            if rows[i] != row or at[i] < at[i - 1]:
                row = rows[i]
                j = starts[row]
            while j < starts[row + 1] and labels[j] < at[i]:
                j += 1
            centred[i] = -sums[row] / n_classes
            if j < starts[row + 1] and labels[j] == at[i]:
                centred[i] += values[j]
        return result

    def add_to(self, double[:, ::1] totals, const Py_ssize_t[::1] rows=None):
        """Add row rows[i], or else row i, to totals[i]."""
        cdef const int64_t[::1] starts = self.starts
        cdef const int32_t[::1] labels = self.labels
        cdef const double[::1] values = self.values
        cdef Py_ssize_t i, j, row
        for i in range(totals.shape[0]):
            row = i if rows is None else rows[i]
            for j in range(starts[row], starts[row + 1]):
                totals[i, labels[j]] += values[j]
