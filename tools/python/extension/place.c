#include "place.h"

struct place {
    PyObject base;
    /* Copied, since a place can outlive the module's state while the interpreter ends. */
    __typeof__(telem_context_enter) *enter;
    __typeof__(telem_context_leave) *leave;
    telem_context context;
    telem_entry entry;
    bool is_entered;
};

static PyObject *copy_of(PyTypeObject *type, const struct place *model)
{
    struct place *place = (struct place *)PyType_GenericAlloc(type, 0);

    if (!place)
        return NULL;
    place->enter = model->enter;
    place->leave = model->leave;
    place->context = model->context;
    return &place->base;
}

PyObject *place_new(struct module_state *state, telem_context context)
{
    struct place model = {.enter = state->library.telem_context_enter,
                          .leave = state->library.telem_context_leave,
                          .context = context};

    return copy_of(state->place_type, &model);
}

PyObject *place_here(PyObject *module, PyObject *unused)
{
    struct module_state *state = PyModule_GetState(module);

    (void)unused;
    if (!state->library.telem_context_current)
        Py_RETURN_NONE;

    telem_context context = state->library.telem_context_current();

    if (!context.span && !context.path)
        Py_RETURN_NONE;
    return place_new(state, context);
}

PyObject *place_unknown(PyObject *module, PyObject *unused)
{
    (void)unused;
    return place_new(PyModule_GetState(module), (telem_context){0, TELEM_PATH_LOST});
}

static PyObject *place_enter(PyObject *self, PyObject *unused)
{
    struct place *place = (struct place *)self;

    (void)unused;
    if (!place->is_entered)
        place->entry = place->enter(place->context);
    place->is_entered = true;
    Py_RETURN_NONE;
}

static PyObject *place_leave(PyObject *self, PyObject *unused)
{
    struct place *place = (struct place *)self;

    (void)unused;
    if (place->is_entered)
        place->leave(place->entry);
    place->is_entered = false;
    Py_RETURN_NONE;
}

static PyObject *place_copy(PyObject *self, PyObject *unused)
{
    (void)unused;
    return copy_of(Py_TYPE(self), (struct place *)self);
}

static PyObject *refuse_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)type, (void)arguments, (void)keywords;
    return PyErr_Format(PyExc_TypeError, "places come from here() and from spans");
}

static PyMethodDef methods[] = {
    {"enter", place_enter, METH_NOARGS, "Does nothing if it is entered already."},
    {"leave", place_leave, METH_NOARGS, "Does nothing unless it is entered."},
    {"copy", place_copy, METH_NOARGS, "The same place, for another thread or task to enter."},
    {0},
};

PyObject *place_make_type(void)
{
    PyType_Slot slots[] = {{Py_tp_new, refuse_new}, {Py_tp_methods, methods}, {0}};
    PyType_Spec spec = {"telem._recording.Place", sizeof(struct place), 0, TYPE_FLAGS, slots};

    return PyType_FromSpec(&spec);
}
