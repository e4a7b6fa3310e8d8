from libc.stdint cimport int32_t, uint32_t

from samme._trees.common cimport Buffer, Search, Side, Split

cdef struct Item:
    # A row, or several rows of one class that no split will part.
    double weight
    double count
    uint32_t key
    int32_t label


cdef class SortedScan:
    cdef Buffer items, spare, costs, class_sums

    cdef Item* room_for(self, Py_ssize_t n) except NULL nogil
    cdef int sort(self, Py_ssize_t n, uint32_t largest_key) except -1 nogil
    cdef int best(
        self, Search* search, Py_ssize_t n, double to_beat, Split* split
    ) except -1 nogil
