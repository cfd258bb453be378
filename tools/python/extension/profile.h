/*
 * Before Python 3.12, only a profile function learns that a generator pauses or resumes. This one
 * is in C, since it runs at every call, and takes itself off a thread once no frame is watched.
 */
#ifndef PYTHON_PROFILE_H
#define PYTHON_PROFILE_H

#include "state.h"

/*
 * `watched` is a dict keyed by the id() of frames. For those, its method notify(frame, resumes,
 * value) is called. Replaces this thread's profile function.
 */
PyObject *profile_this_thread(PyObject *module, PyObject *watched);

/* The same for each thread of the interpreter that has no profile function. */
PyObject *profile_free_threads(PyObject *module, PyObject *watched);

#endif
