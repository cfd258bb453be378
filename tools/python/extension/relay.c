#include "relay.h"

/* An interpreter makes one at most, so its function is never released. */
struct relay {
    PyObject base;
    PyObject *function;
};

static PyObject *relay_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    PyObject *function;

    if (!PyArg_ParseTuple(arguments, "O", &function))
        return NULL;

    PyObject *relay = PyType_GenericNew(type, arguments, keywords);

    if (relay) {
        Py_INCREF(function);
        ((struct relay *)relay)->function = function;
    }
    return relay;
}

static PyObject *get_calls(PyObject *self, void *unused)
{
    (void)self, (void)unused;
    return PyTuple_New(0);
}

static int set_calls(PyObject *self, PyObject *calls, void *unused)
{
    PyObject *result = PyObject_CallFunctionObjArgs(((struct relay *)self)->function, calls, NULL);

    (void)unused;
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static PyGetSetDef attributes[] = {{"calls", get_calls, set_calls, NULL, NULL}, {0}};

PyObject *relay_make_type(void)
{
    PyType_Slot slots[] = {{Py_tp_new, relay_new}, {Py_tp_getset, attributes}, {0}};
    PyType_Spec spec = {"telem._recording.Relay", sizeof(struct relay), 0,
                        TYPE_FLAGS | Py_TPFLAGS_BASETYPE, slots};

    return PyType_FromSpec(&spec);
}
