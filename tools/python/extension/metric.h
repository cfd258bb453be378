/* The base classes of Counter, Gauge and Timer. */
#ifndef PYTHON_METRIC_H
#define PYTHON_METRIC_H

#include "state.h"

enum metric_kind { METRIC_COUNTER, METRIC_GAUGE, METRIC_TIMER };

PyObject *metric_make_type(PyObject *module, enum metric_kind kind);

/*
 * A decorator that gives a class its base's methods as its own. The interpreter calls a method in C
 * directly only on an object of the very class that has it, and otherwise by a long way round.
 */
PyObject *metric_own_methods(PyObject *module, PyObject *subclass);

#endif
