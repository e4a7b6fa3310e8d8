"""Threads that share out work of a few microseconds, without the GIL.

Waking a thread takes longer than that, so helpers watch for work while a call lasts.
Nobody waits for a helper that has taken no part, so one that is asleep costs nothing.
"""

from cpython.exc cimport PyErr_CheckSignals

cdef extern from *:
    """
    #ifdef _WIN32
    #define WIN32_LEAN_AND_MEAN
    #define NOMINMAX
    #include <windows.h>
    #define samme_load(at) InterlockedCompareExchange64(at, 0, 0)
    #define samme_add InterlockedExchangeAdd64
    #define samme_swap(at, from, to) \
        (InterlockedCompareExchange64(at, to, from) == (from))
    #define samme_yield() SwitchToThread()
    #define samme_nap() Sleep(1)
    #else
    #include <sched.h>
    #include <unistd.h>
    #define samme_load(at) __atomic_load_n(at, __ATOMIC_ACQUIRE)
    #define samme_add __sync_fetch_and_add
    #define samme_swap __sync_bool_compare_and_swap
    #define samme_yield() sched_yield()
    #define samme_nap() usleep(50)
    #endif
    """
    int64_t load "samme_load" (int64_t* at) noexcept nogil
    void add "samme_add" (int64_t* at, int64_t amount) noexcept nogil
    bint swap "samme_swap" (int64_t* at, int64_t old, int64_t new) noexcept nogil
    void give_way "samme_yield" () noexcept nogil
    void nap "samme_nap" () noexcept nogil

cdef enum:
    # Looks in vain, after which a thread lets others run, and then sleeps between them.
    EAGER = 2000
    AWAKE = 4000


cdef inline int wait(int n_looks) noexcept nogil:
    if n_looks >= AWAKE:
        nap()
    elif n_looks >= EAGER:
        give_way()
    return min(n_looks + 1, AWAKE)


cdef class Team:
    def __init__(self, threads):
        self.threads, self.size = threads, threads.count

    def gather(self, lead):
        """Call `lead` on this thread, with the others at hand for `share`."""

        def work(int thread):
            cdef int n_looks = 0
            try:
                if thread == 0:
                    return lead()
                with nogil:
                    while not load(&self.is_over):
                        n_looks = 0 if self.take_part(thread) else wait(n_looks)
            except BaseException as error:
                self.error = self.error or error
            finally:
                add(&self.is_over, 1)

        self.n_waiting = self.is_over = 0
        if self.size == 1:
            return lead()
        try:
            self.threads.run(work)
        finally:
            add(&self.is_over, 1)
        error, self.error = self.error, None
        if error:
            raise error

    cdef int share(self, Job job, void* context, Py_ssize_t n_parts) except -1 nogil:
        """Return when all parts are done. They are begun in order."""
        cdef Py_ssize_t part
        cdef int n_looks = 0
        if self.size == 1 or n_parts == 1:
            for part in range(n_parts):
                job(context, part, 0)
            return 0
        self.job, self.context, self.n_parts = job, context, n_parts
        self.n_unfinished = n_parts
        add(&self.n_waiting, n_parts)
        while load(&self.n_unfinished):
            if load(&self.is_over):
                self.check()
            if not self.take_part(0):
                # Never a nap, which keeps all waiting for 15 ms on Windows.
                n_looks = min(wait(n_looks), EAGER)
        return 0

    cdef bint take_part(self, int thread) except -1 nogil:
        cdef int64_t n_waiting = load(&self.n_waiting)
        if n_waiting and swap(&self.n_waiting, n_waiting, n_waiting - 1):
            self.job(self.context, self.n_parts - n_waiting, thread)
            add(&self.n_unfinished, -1)
        return n_waiting > 0

    cdef int check(self) except -1 nogil:
        """Raise after Ctrl-C, or if another thread has failed."""
        with gil:
            PyErr_CheckSignals()
            if load(&self.is_over):
                raise InterruptedError("Another thread has failed.")
        return 0
