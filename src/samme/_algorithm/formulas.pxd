cpdef Py_ssize_t n_other_classes(Py_ssize_t n_classes) noexcept nogil
cpdef double samme_alpha(
    double error, double heaviest, double n_rows, Py_ssize_t n_classes, double rate
) noexcept nogil
cpdef double samme_beta(double alpha, Py_ssize_t n_classes) noexcept nogil
cpdef double code_size(double beta, Py_ssize_t n_classes) noexcept nogil
cdef double samme_r_vote(
    double share, double rate, Py_ssize_t n_classes, double smoothing
) noexcept nogil
cdef double loss_exponent(double own_score, Py_ssize_t n_classes) noexcept nogil
cpdef bint moves_weights(double lowest, double highest, double alpha) noexcept nogil
