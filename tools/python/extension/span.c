#include "span.h"

#include <structmember.h>

#include "place.h"

static struct known_code *slot_of(struct module_state *state, const PyObject *code)
{
    return &state->known_code[(uintptr_t)code / sizeof(PyObject) % KNOWN_CODE_SLOTS];
}

/* A borrowed reference: the running frame holds the code. */
static PyObject *code_of(PyFrameObject *frame)
{
    PyObject *code = (PyObject *)PyFrame_GetCode(frame);

    Py_DECREF(code);
    return code;
}

static void remember(struct module_state *state, PyObject *code, bool may_suspend)
{
    struct known_code *slot = slot_of(state, code);
    PyObject *evicted = slot->code;

    Py_INCREF(code);
    *slot = (struct known_code){code, may_suspend};
    Py_XDECREF(evicted);
}

/* 1 if the frame's block may be left for other work, else 0; or -1 with an error. */
static int frame_may_suspend(struct module_state *state, PyFrameObject *frame)
{
    PyObject *code = code_of(frame);
    const struct known_code *slot = slot_of(state, code);

    if (slot->code == code)
        return slot->may_suspend;

    PyObject *answer = PyObject_CallFunctionObjArgs(state->judge, frame, NULL);
    int may_suspend = -1;
    int always = 0;

    if (answer && PyArg_ParseTuple(answer, "pp", &may_suspend, &always) && always)
        remember(state, code, may_suspend);
    Py_XDECREF(answer);
    return may_suspend;
}

static bool register_timer(struct metric *timer)
{
    PyObject *result = PyObject_CallMethod(&timer->base, "_register", NULL);

    Py_XDECREF(result);
    return result != NULL;
}

static bool begin(struct span *span, unsigned flags)
{
    struct metric *timer = span->timer;

    if (!timer->registered && !register_timer(timer))
        return false;
    if (span->is_open) {
        PyErr_Format(PyExc_RuntimeError,
                     "this span is open already; call span() once for each `with`");
        return false;
    }
    span->is_open = true;
    if (!timer->id)
        return true;
    span->begun = timer->state->library.telem_span_begin_as((telem_timer){timer->id}, flags);
    if (timer->state->has_sites)
        timer->state->library.telem_span_locate(&span->begun);
    return true;
}

static PyObject *inside_of(struct span *span)
{
    struct module_state *state = span->timer->state;

    return place_new(state, state->library.telem_span_context(&span->begun));
}

static void cancel(struct span *span)
{
    if (span->begun.id)
        span->timer->state->library.telem_span_cancel(&span->begun);
    span->begun.id = 0;
}

static bool begin_followed(struct span *span, PyFrameObject *frame)
{
    if (!begin(span, TELEM_SPAN_ASYNC))
        return false;
    if (!span->begun.id)
        return true;

    PyObject *place = inside_of(span);

    if (place)
        span->stop_following =
            PyObject_CallFunctionObjArgs(span->timer->state->follow, place, frame, NULL);
    Py_XDECREF(place);
    if (span->stop_following)
        return true;
    /* No __exit__ will come. */
    cancel(span);
    span->is_open = false;
    return false;
}

/* Any span, entered from `frame`, which may be NULL. */
__attribute__((noinline)) static PyObject *enter_slowly(struct span *span, PyFrameObject *frame)
{
    int may_suspend = frame ? frame_may_suspend(span->timer->state, frame) : 0;
    unsigned flags = span->detached ? TELEM_SPAN_DETACHED : 0;

    if (may_suspend < 0)
        return NULL;
    if (may_suspend ? !begin_followed(span, frame) : !begin(span, flags))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *span_begin_aside(PyObject *self, PyObject *earlier)
{
    struct span *span = (struct span *)self;
    uint64_t earlier_ns = PyLong_AsUnsignedLongLong(earlier);

    if (PyErr_Occurred() || !begin(span, span->detached ? TELEM_SPAN_DETACHED : TELEM_SPAN_ASYNC))
        return NULL;
    span->begun.start_ns -= earlier_ns;
    if (!span->begun.id || span->detached)
        Py_RETURN_NONE;
    return inside_of(span);
}

static bool is_known_not_to_suspend(struct module_state *state, PyFrameObject *frame)
{
    const PyObject *code = code_of(frame);
    const struct known_code *slot = slot_of(state, code);

    return slot->code == code && !slot->may_suspend;
}

/* An assignment loads two words at once, and stalls until their separate stores have landed. */
static void copy_by_words(telem_span *to, const volatile telem_span *from)
{
    to->id = from->id;
    to->parent = from->parent;
    to->start_ns = from->start_ns;
    to->opaque[0] = from->opaque[0];
    to->opaque[1] = from->opaque[1];
}

/* The fast path is for a registered timer, in ordinary code that has entered a span before. */
static PyObject *span_enter(PyObject *self, PyObject *unused)
{
    struct span *span = (struct span *)self;

    (void)unused;
    if (span->detached)
        return enter_slowly(span, NULL);

    PyFrameObject *frame = PyEval_GetFrame();

    if (!frame || !is_known_not_to_suspend(span->timer->state, frame))
        return enter_slowly(span, frame);

    const struct metric *timer = span->timer;

    if (!timer->id || span->is_open)
        return enter_slowly(span, frame);
    span->is_open = true;

    telem_span begun = timer->state->library.telem_span_begin((telem_timer){timer->id});

    copy_by_words(&span->begun, &begun);
    if (timer->state->has_sites)
        timer->state->library.telem_span_locate(&span->begun);
    Py_RETURN_NONE;
}

static void end(struct span *span)
{
    if (span->begun.id)
        span->timer->state->library.telem_span_end(&span->begun);
    span->begun.id = 0;
    span->is_open = false;
}

__attribute__((noinline)) static PyObject *end_followed(struct span *span)
{
    PyObject *stop = span->stop_following;

    span->stop_following = NULL;
    end(span);

    PyObject *result = PyObject_CallFunctionObjArgs(stop, NULL);

    Py_DECREF(stop);
    return result;
}

static PyObject *leave(struct span *span)
{
    if (span->stop_following)
        return end_followed(span);
    end(span);
    Py_RETURN_NONE;
}

/* Tells the adapter `python`, which may have to say in which spans the exception was raised. */
static void note_exception(PyObject *exception)
{
    PyObject *adapters = PyDict_GetItemString(PyImport_GetModuleDict(), "_telem_adapters");

    if (!adapters || adapters == Py_None)
        return;

    PyObject *result = PyObject_CallMethod(adapters, "leaves_span", "(O)", exception);

    Py_XDECREF(result);
    if (!result && PyErr_ExceptionMatches(PyExc_RecursionError))
        PyErr_Clear();
}

/* A signal's handler may raise during the note. The span ends all the same. */
__attribute__((noinline)) static PyObject *leave_by(struct span *span, PyObject *exception)
{
    PyObject *type;
    PyObject *value;
    PyObject *traceback;

    note_exception(exception);
    PyErr_Fetch(&type, &value, &traceback);

    PyObject *result = leave(span);

    if (!type)
        return result;
    Py_XDECREF(result);
    PyErr_Restore(type, value, traceback);
    return NULL;
}

static PyObject *span_exit(PyObject *self, PyObject *const *exception, Py_ssize_t count)
{
    struct span *span = (struct span *)self;

    if (count > 1 && exception[1] != Py_None && span->begun.id)
        return leave_by(span, exception[1]);
    return leave(span);
}

static PyObject *span_cancel(PyObject *self, PyObject *unused)
{
    struct span *span = (struct span *)self;
    uint64_t elapsed_ns = TELEM_UNKNOWN;

    (void)unused;
    if (span->begun.id)
        elapsed_ns = span->timer->state->library.telem_span_elapsed_ns(&span->begun);
    cancel(span);
    return PyLong_FromUnsignedLongLong(elapsed_ns == TELEM_UNKNOWN ? 0 : elapsed_ns);
}

static PyObject *span_can_await(PyObject *self, PyObject *object)
{
    struct module_state *state = ((struct span *)self)->timer->state;
    PyTypeObject *type = Py_TYPE(object);

    if (object == Py_None)
        Py_RETURN_FALSE;
    if (PyType_GetFlags(type) & Py_TPFLAGS_HEAPTYPE)
        return PyBool_FromLong(PyType_GetSlot(type, Py_am_await) != NULL);
    /* Python 3.9 tells no slot of a static type. */
    return PyBool_FromLong(PyObject_HasAttr(object, state->await_name));
}

PyObject *span_new(struct metric *timer, bool detached)
{
    struct module_state *state = timer->state;
    struct span *span = state->latest_span;
    PyObject *replaced;

    if (span && Py_REFCNT(&span->base) == 1 && !span->stop_following) {
        replaced = &span->timer->base;
    } else {
        span = (struct span *)PyType_GenericAlloc(state->span_type, 0);
        if (!span)
            return NULL;
        replaced = (PyObject *)state->latest_span;
        state->latest_span = span;
    }
    Py_INCREF(&span->base);
    Py_INCREF(&timer->base);
    span->timer = timer;
    span->begun.id = 0;
    span->detached = (char)detached;
    span->is_open = false;
    /* Last, since it may run any code. */
    Py_XDECREF(replaced);
    return &span->base;
}

static PyObject *refuse_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)type, (void)arguments, (void)keywords;
    return PyErr_Format(PyExc_TypeError, "spans come from telem.span() and Timer.span()");
}

static int span_traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((struct span *)self)->timer);
    Py_VISIT(((struct span *)self)->stop_following);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

static void span_free(PyObject *self)
{
    PyObject *timer = &((struct span *)self)->timer->base;
    PyObject *type = (PyObject *)Py_TYPE(self);

    PyObject_GC_UnTrack(self);
    Py_CLEAR(((struct span *)self)->stop_following);
    PyObject_GC_Del(self);
    Py_DECREF(timer);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"__enter__", span_enter, METH_NOARGS, NULL},
    {"__exit__", AS_METHOD(span_exit), FAST, NULL},
    {"_begin_aside", span_begin_aside, METH_O,
     "Begins, as if that many ns ago, and enters nothing. Returns the place inside, or None."},
    {"_can_await", span_can_await, METH_O, "Whether the object has __await__."},
    {"_cancel", span_cancel, METH_NOARGS, "Records nothing. Returns the ns since the begin."},
    {0},
};

static PyMemberDef members[] = {
    {"_timer", T_OBJECT, offsetof(struct span, timer), READONLY, NULL},
    {"_detached", T_BOOL, offsetof(struct span, detached), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "Made by telem.span() or Timer.span(). Times one block at a time, or any number of calls."},
    {Py_tp_new, refuse_new},
    {Py_tp_dealloc, span_free},
    {Py_tp_traverse, span_traverse},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0},
};

PyObject *span_make_type(void)
{
    PyType_Spec spec = {"telem.Span", sizeof(struct span), 0, TYPE_FLAGS | Py_TPFLAGS_HAVE_GC,
                        slots};

    return PyType_FromSpec(&spec);
}
