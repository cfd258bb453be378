/* Span, as a context manager. */
#ifndef PYTHON_SPAN_H
#define PYTHON_SPAN_H

#include "state.h"

struct span {
    PyObject base;
    struct metric *timer;
    telem_span begun;
    PyObject *stop_following; /* a function, while it is open in code that may pause */
    char detached;
    bool is_open;
};

PyObject *span_make_type(void);

/* A new Span that has not begun. */
PyObject *span_new(struct metric *timer, bool detached);

/* As span_new(), for the usual case: a loop that has let go of the span of its last turn. */
static inline PyObject *span_reuse_or_new(struct metric *timer)
{
    struct span *span = timer->state->latest_span;

    if (!span || Py_REFCNT(&span->base) != 1 || span->timer != timer || span->is_open)
        return span_new(timer, false);
    span->detached = false;
    Py_INCREF(&span->base);
    return &span->base;
}

#endif
