#include "metric.h"

#include <structmember.h>

#include "span.h"

/* Of each type. The limited API of Python 3.9 has no other way from a type to its module. */
#define MODULE_ATTRIBUTE "_module"

static const struct library *library_of(PyObject *metric)
{
    return &((struct metric *)metric)->state->library;
}

static uint32_t id_of(PyObject *metric)
{
    return ((struct metric *)metric)->id;
}

/* A method's one argument, given by position or as `name`; or NULL with an error. */
static PyObject *only_argument(PyObject *const *arguments, Py_ssize_t count, PyObject *keywords,
                               const char *name)
{
    if (!keywords && count == 1)
        return arguments[0];
    if (keywords && count == 0 && PyTuple_Size(keywords) == 1 &&
        PyUnicode_CompareWithASCIIString(PyTuple_GetItem(keywords, 0), name) == 0)
        return arguments[0];
    return PyErr_Format(PyExc_TypeError, "the method takes one argument, '%s'", name);
}

static bool to_unsigned(PyObject *given, const char *what, uint64_t highest, uint64_t *value)
{
    PyObject *number = given ? PyNumber_Index(given) : NULL;

    if (!number)
        return false;
    *value = PyLong_AsUnsignedLong(number);

    bool fits = *value <= highest && (*value != UINT64_MAX || !PyErr_Occurred());

    if (!fits)
        PyErr_Format(PyExc_ValueError, "%s must be from 0 to %lu, not %R", what, highest, number);
    Py_DECREF(number);
    return fits;
}

static PyObject *counter_add(PyObject *self, PyObject *const *arguments, Py_ssize_t count,
                             PyObject *keywords)
{
    uint64_t amount = 1;
    bool has_amount = count > 0 || keywords;

    if (has_amount && !to_unsigned(only_argument(arguments, count, keywords, "amount"),
                                   "the amount", UINT64_MAX, &amount))
        return NULL;
    if (id_of(self))
        library_of(self)->telem_counter_add((telem_counter){id_of(self)}, amount);
    Py_RETURN_NONE;
}

static PyObject *change_gauge(PyObject *self, void (*change)(telem_gauge, double), PyObject *given)
{
    double value = given ? PyFloat_AsDouble(given) : -1;

    if (value == -1 && PyErr_Occurred())
        return NULL;
    if (id_of(self))
        change((telem_gauge){id_of(self)}, value);
    Py_RETURN_NONE;
}

static PyObject *gauge_set(PyObject *self, PyObject *const *arguments, Py_ssize_t count,
                           PyObject *keywords)
{
    return change_gauge(self, library_of(self)->telem_gauge_set,
                        only_argument(arguments, count, keywords, "value"));
}

static PyObject *gauge_add(PyObject *self, PyObject *const *arguments, Py_ssize_t count,
                           PyObject *keywords)
{
    return change_gauge(self, library_of(self)->telem_gauge_add,
                        only_argument(arguments, count, keywords, "amount"));
}

static PyObject *timer_record(PyObject *self, PyObject *const *arguments, Py_ssize_t count,
                              PyObject *keywords)
{
    uint64_t duration_ns;

    if (!to_unsigned(only_argument(arguments, count, keywords, "duration_ns"), "the duration",
                     TELEM_UNKNOWN - 1, &duration_ns))
        return NULL;
    if (id_of(self))
        library_of(self)->telem_timer_record((telem_timer){id_of(self)}, duration_ns);
    Py_RETURN_NONE;
}

__attribute__((noinline)) static PyObject *span_with_arguments(struct metric *timer,
                                                               PyObject *const *arguments,
                                                               Py_ssize_t count, PyObject *keywords)
{
    if (count)
        return PyErr_Format(PyExc_TypeError, "span() takes only the keyword 'detached'");

    PyObject *given = only_argument(arguments, 0, keywords, "detached");

    if (!given)
        return NULL;

    int detached = PyObject_IsTrue(given);

    return detached < 0 ? NULL : span_new(timer, detached);
}

static PyObject *timer_span(PyObject *self, PyObject *const *arguments, Py_ssize_t count,
                            PyObject *keywords)
{
    struct metric *timer = (struct metric *)self;

    if (count || keywords)
        return span_with_arguments(timer, arguments, count, keywords);
    return span_reuse_or_new(timer);
}

static PyMethodDef counter_methods[] = {
    {"add", AS_METHOD(counter_add), FAST_WITH_KEYWORDS,
     "add($self, /, amount=1)\n--\n\nAdds a whole number that is not negative."},
    {0},
};

static PyMethodDef gauge_methods[] = {
    {"set", AS_METHOD(gauge_set), FAST_WITH_KEYWORDS, "set($self, /, value)\n--\n\n"},
    {"add", AS_METHOD(gauge_add), FAST_WITH_KEYWORDS, "add($self, /, amount)\n--\n\n"},
    {0},
};

static PyMethodDef timer_methods[] = {
    {"record", AS_METHOD(timer_record), FAST_WITH_KEYWORDS,
     "record($self, /, duration_ns)\n--\n\nAdds one sample."},
    {"span", AS_METHOD(timer_span), FAST_WITH_KEYWORDS,
     "span($self, /, *, detached=False)\n--\n\nA span on this timer, for `with` or as a "
     "decorator."},
    {0},
};

static PyMemberDef metric_members[] = {
    {"_id", T_UINT, offsetof(struct metric, id), 0, NULL},
    {"_registered", T_BOOL, offsetof(struct metric, registered), 0, NULL},
    {0},
};

static PyObject *metric_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    PyObject *module = PyObject_GetAttrString((PyObject *)type, MODULE_ATTRIBUTE);
    struct module_state *state = module ? PyModule_GetState(module) : NULL;

    Py_XDECREF(module);
    if (!state)
        return NULL;

    PyObject *metric = PyType_GenericNew(type, arguments, keywords);

    if (metric)
        ((struct metric *)metric)->state = state;
    return metric;
}

PyObject *metric_make_type(PyObject *module, enum metric_kind kind)
{
    static const struct {
        const char *name;
        PyMethodDef *methods;
    } kinds[] = {
        [METRIC_COUNTER] = {"telem._recording.Counter", counter_methods},
        [METRIC_GAUGE] = {"telem._recording.Gauge", gauge_methods},
        [METRIC_TIMER] = {"telem._recording.Timer", timer_methods},
    };
    PyType_Slot slots[] = {
        {Py_tp_new, metric_new},
        {Py_tp_methods, kinds[kind].methods},
        {Py_tp_members, metric_members},
        {0},
    };
    PyType_Spec spec = {kinds[kind].name, sizeof(struct metric), 0,
                        TYPE_FLAGS | Py_TPFLAGS_BASETYPE, slots};
    PyObject *type = PyType_FromSpec(&spec);

    if (type && PyObject_SetAttrString(type, MODULE_ATTRIBUTE, module) != 0)
        Py_CLEAR(type);
    return type;
}

PyObject *metric_own_methods(PyObject *module, PyObject *subclass)
{
    if (!PyType_Check(subclass))
        return PyErr_Format(PyExc_TypeError, "%R is no class", subclass);

    PyTypeObject *base = PyType_GetSlot((PyTypeObject *)subclass, Py_tp_base);
    PyMethodDef *method = base ? PyType_GetSlot(base, Py_tp_methods) : NULL;

    (void)module;
    if (PyErr_Occurred())
        return NULL;
    for (; method && method->ml_name; method++) {
        PyObject *own = PyDescr_NewMethod((PyTypeObject *)subclass, method);
        int status = own ? PyObject_SetAttrString(subclass, method->ml_name, own) : -1;

        Py_XDECREF(own);
        if (status != 0)
            return NULL;
    }
    Py_INCREF(subclass);
    return subclass;
}
