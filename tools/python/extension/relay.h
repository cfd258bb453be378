/*
 * Relay(function): an object whose attribute `calls` reads as (), and passes what is assigned to it
 * to the function. It is in C, so that torch.compile repeats the assignment and does not trace it.
 */
#ifndef PYTHON_RELAY_H
#define PYTHON_RELAY_H

#include "state.h"

PyObject *relay_make_type(void);

#endif
