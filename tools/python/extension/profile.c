#include "profile.h"

#include <dlfcn.h>

/* The values of PyTrace_CALL and PyTrace_RETURN. */
enum { EVENT_CALL = 0, EVENT_RETURN = 3 };

typedef int profile_function(PyObject *watched, PyFrameObject *frame, int event, PyObject *value);

/* Outside the limited API, so looked up. They are the same in Python 3.9, 3.10 and 3.11. */
static int (*set_profile)(PyThreadState *, profile_function *, PyObject *);
static PyThreadState *(*first_thread)(PyInterpreterState *);
static PyThreadState *(*next_thread)(PyThreadState *);

static bool look_up(void)
{
    if (!set_profile) {
        set_profile = dlsym(RTLD_DEFAULT, "_PyEval_SetProfile");
        first_thread = dlsym(RTLD_DEFAULT, "PyInterpreterState_ThreadHead");
        next_thread = dlsym(RTLD_DEFAULT, "PyThreadState_Next");
    }
    return set_profile && first_thread && next_thread;
}

static int on_event(PyObject *watched, PyFrameObject *frame, int event, PyObject *value)
{
    if (event != EVENT_CALL && event != EVENT_RETURN)
        return 0;
    if (PyDict_Size(watched) == 0)
        return set_profile(PyThreadState_Get(), NULL, NULL);

    PyObject *key = PyLong_FromVoidPtr(frame);
    int is_watched = key ? PyDict_Contains(watched, key) : -1;

    Py_XDECREF(key);
    if (is_watched <= 0)
        return is_watched;

    PyObject *resumes = event == EVENT_CALL ? Py_True : Py_False;
    PyObject *result =
        PyObject_CallMethod(watched, "notify", "OOO", frame, resumes, value ? value : Py_None);

    Py_XDECREF(result);
    return result ? 0 : -1;
}

PyObject *profile_this_thread(PyObject *module, PyObject *watched)
{
    (void)module;
    if (look_up() && set_profile(PyThreadState_Get(), on_event, watched) != 0)
        return NULL;
    Py_RETURN_NONE;
}

/* sys.getprofile() answers only for the current thread. It runs no Python code. */
static bool has_profile_function(PyThreadState *thread, PyCFunction getprofile)
{
    PyThreadState *own = PyThreadState_Swap(thread);
    PyObject *profiler = getprofile(NULL, NULL);

    PyThreadState_Swap(own);

    bool has_one = profiler != Py_None;

    Py_XDECREF(profiler);
    return has_one;
}

PyObject *profile_free_threads(PyObject *module, PyObject *watched)
{
    PyObject *getprofile = PySys_GetObject("getprofile");

    (void)module;
    if (!look_up() || !getprofile || !PyCFunction_Check(getprofile))
        Py_RETURN_NONE;
    for (PyThreadState *thread = first_thread(PyInterpreterState_Get()); thread;
         thread = next_thread(thread)) {
        if (has_profile_function(thread, PyCFunction_GetFunction(getprofile)))
            continue;
        if (set_profile(thread, on_event, watched) != 0)
            return NULL;
    }
    Py_RETURN_NONE;
}
