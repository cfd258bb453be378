/* Place: the inside of a span, which one thread at a time enters and leaves. */
#ifndef PYTHON_PLACE_H
#define PYTHON_PLACE_H

#include "state.h"

PyObject *place_make_type(void);

PyObject *place_new(struct module_state *state, telem_context context);

/* Where this thread is; None outside any span. */
PyObject *place_here(PyObject *module, PyObject *unused);

/* The place whose work goes to the row `null`. */
PyObject *place_unknown(PyObject *module, PyObject *unused);

#endif
