/* telem._recording: the calls that a program makes in its loops. The rest is Python. */
#include "metric.h"
#include "place.h"
#include "profile.h"
#include "relay.h"
#include "span.h"

#include <dlfcn.h>

static PyObject *bind_library(PyObject *module, PyObject *address)
{
    struct module_state *state = PyModule_GetState(module);
    void *handle = PyLong_AsVoidPtr(address);

    if (!handle)
        return NULL;
#define LOOK_UP(name)                                                                              \
    state->library.name = dlsym(handle, #name);                                                    \
    if (!state->library.name)                                                                      \
        return PyErr_Format(PyExc_OSError, "%s", dlerror());
    LIBRARY_CALLS(LOOK_UP)
    state->has_sites = dlsym(RTLD_DEFAULT, "telem_site_finder_v1") != NULL;
    Py_RETURN_NONE;
}

static void replace(PyObject **slot, PyObject *object)
{
    PyObject *replaced = *slot;

    Py_INCREF(object);
    *slot = object;
    Py_XDECREF(replaced);
}

static PyObject *set_hooks(PyObject *module, PyObject *arguments)
{
    struct module_state *state = PyModule_GetState(module);
    PyObject *judge;
    PyObject *follow;

    if (!PyArg_ParseTuple(arguments, "OO", &judge, &follow))
        return NULL;
    replace(&state->judge, judge);
    replace(&state->follow, follow);
    Py_RETURN_NONE;
}

/* Takes over `type`, which may be NULL with an error. */
static bool add_type(PyObject *module, const char *name, PyObject *type)
{
    bool added = type && PyObject_SetAttrString(module, name, type) == 0;

    Py_XDECREF(type);
    return added;
}

/* As add_type(), for a type that the state keeps too. */
static bool keep_type(PyObject *module, const char *name, PyObject *type, PyTypeObject **kept)
{
    Py_XINCREF(type);
    *kept = (PyTypeObject *)type;
    return add_type(module, name, type);
}

static int fill_module(PyObject *module)
{
    struct module_state *state = PyModule_GetState(module);

    state->await_name = PyUnicode_InternFromString("__await__");

    bool filled = state->await_name &&
                  keep_type(module, "Span", span_make_type(), &state->span_type) &&
                  keep_type(module, "Place", place_make_type(), &state->place_type) &&
                  add_type(module, "Relay", relay_make_type()) &&
                  add_type(module, "Counter", metric_make_type(module, METRIC_COUNTER)) &&
                  add_type(module, "Gauge", metric_make_type(module, METRIC_GAUGE)) &&
                  add_type(module, "Timer", metric_make_type(module, METRIC_TIMER));

    return filled ? 0 : -1;
}

static int traverse_module(PyObject *module, visitproc visit, void *arg)
{
    struct module_state *state = PyModule_GetState(module);

    Py_VISIT(state->span_type);
    Py_VISIT(state->latest_span);
    Py_VISIT(state->place_type);
    Py_VISIT(state->judge);
    Py_VISIT(state->follow);
    return 0;
}

static int clear_module(PyObject *module)
{
    struct module_state *state = PyModule_GetState(module);

    Py_CLEAR(state->latest_span);
    Py_CLEAR(state->span_type);
    Py_CLEAR(state->place_type);
    Py_CLEAR(state->judge);
    Py_CLEAR(state->follow);
    Py_CLEAR(state->await_name);
    for (size_t i = 0; i < KNOWN_CODE_SLOTS; i++)
        Py_CLEAR(state->known_code[i].code);
    return 0;
}

static void free_module(void *module)
{
    clear_module(module);
}

static PyMethodDef functions[] = {
    {"bind", bind_library, METH_O, "Records through the library with this dlopen() handle."},
    {"set_hooks", set_hooks, METH_VARARGS, "Says what judges a span's frame, and what follows it."},
    {"here", place_here, METH_NOARGS, NULL},
    {"unknown_place", place_unknown, METH_NOARGS, NULL},
    {"profile_this_thread", profile_this_thread, METH_O, NULL},
    {"profile_free_threads", profile_free_threads, METH_O, NULL},
    {"own_methods", metric_own_methods, METH_O, "Gives a class its base's methods as its own."},
    {0},
};

static PyModuleDef_Slot slots[] = {{Py_mod_exec, fill_module}, {0}};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "telem._recording",
    .m_size = sizeof(struct module_state),
    .m_methods = functions,
    .m_slots = slots,
    .m_traverse = traverse_module,
    .m_clear = clear_module,
    .m_free = free_module,
};

PyMODINIT_FUNC PyInit__recording(void);

PyMODINIT_FUNC PyInit__recording(void)
{
    return PyModuleDef_Init(&definition);
}
