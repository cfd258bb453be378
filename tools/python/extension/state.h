/* What the module keeps. Each interpreter has its own, and its lock guards all of it. */
#ifndef PYTHON_STATE_H
#define PYTHON_STATE_H

#define Py_LIMITED_API 0x03090000
#include <Python.h>

#define TELEM_NO_INLINE
#include <telemetry/telemetry.h>

/* Python 3.9 has this convention too, but names it only outside the limited API. */
#define FAST 0x80
#define FAST_WITH_KEYWORDS (FAST | METH_KEYWORDS)
/* Later headers leave this flag out of the default, and without it 3.9 caches no method. */
#define TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VERSION_TAG)
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

#define LIBRARY_CALLS(X)                                                                           \
    X(telem_counter_add)                                                                           \
    X(telem_gauge_set)                                                                             \
    X(telem_gauge_add)                                                                             \
    X(telem_timer_record)                                                                          \
    X(telem_context_current)                                                                       \
    X(telem_context_enter)                                                                         \
    X(telem_context_leave)                                                                         \
    X(telem_span_context)                                                                          \
    X(telem_span_elapsed_ns)                                                                       \
    X(telem_span_begin)                                                                            \
    X(telem_span_begin_as)                                                                         \
    X(telem_span_cancel)                                                                           \
    X(telem_span_locate)                                                                           \
    X(telem_span_end)

/*
 * Looked up rather than linked, so that the module imports without the library and uses the copy
 * that the process has. Null until bind(); no handle is other than zero before that.
 */
struct library {
#define DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    LIBRARY_CALLS(DECLARE)
#undef DECLARE
};

#define KNOWN_CODE_SLOTS 256

/* Code that the judge's answer always holds for. It is referenced, so its address is not reused. */
struct known_code {
    PyObject *code;
    bool may_suspend;
};

struct module_state {
    struct library library;
    bool has_sites; /* the process has the adapter `python` */
    PyTypeObject *span_type;
    PyTypeObject *place_type;
    struct span *latest_span; /* used again once nobody else holds it, to spare the allocator */
    PyObject *judge;          /* says of a frame whether its block may be left for other work */
    PyObject *follow;         /* keeps threads in the place of such a block whenever it runs */
    PyObject *await_name;     /* "__await__" */
    struct known_code known_code[KNOWN_CODE_SLOTS];
};

/* A counter, gauge or timer. */
struct metric {
    PyObject base;
    struct module_state *state; /* its type holds the module */
    uint32_t id;
    char registered; /* else the first span calls _register() */
};

#endif
