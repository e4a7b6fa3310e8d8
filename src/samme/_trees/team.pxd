from libc.stdint cimport int64_t

# Does one part of some work. `thread` tells it whose scratch space is free.
ctypedef int (*Job)(void* context, Py_ssize_t part, int thread) except -1 nogil


cdef class Team:
    cdef readonly int size
    cdef object threads, error
    cdef Job job
    cdef void* context
    cdef Py_ssize_t n_parts
    cdef int64_t n_waiting, n_unfinished, is_over  # shared between threads

    cdef int share(self, Job job, void* context, Py_ssize_t n_parts) except -1 nogil
    cdef bint take_part(self, int thread) except -1 nogil
    cdef int check(self) except -1 nogil
