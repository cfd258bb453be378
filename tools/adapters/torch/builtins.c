/*
 * The calls of every step, as Python's own built-in functions: through ctypes they would cost more
 * than all the rest of the adapter. These few declarations of the stable ABI look into no object,
 * so one module serves every Python, also a free-threaded one.
 */
#include "torch/calls.h"

enum { METH_O = 0x8, PART_BITS = 3 };

typedef struct python_object python_object;

struct python_method {
    const char *name;
    python_object *(*function)(python_object *self, python_object *argument);
    int flags;
    const char *doc;
};

long PyLong_AsLong(python_object *number);
python_object *PyLong_FromLong(long number);
python_object *PyCFunction_NewEx(struct python_method *method, python_object *self,
                                 python_object *module);

/* The argument is a timer's id, shifted left over its part. */
static python_object *begin(python_object *self, python_object *timer_and_part)
{
    unsigned long both = (unsigned long)PyLong_AsLong(timer_and_part);

    (void)self;
    return PyLong_FromLong(
        torch_span_begin((uint32_t)(both >> PART_BITS), both % (1 << PART_BITS)));
}

static python_object *end(python_object *self, python_object *slot)
{
    (void)self;
    torch_span_end((int)PyLong_AsLong(slot));
    return PyLong_FromLong(0);
}

static python_object *end_step(python_object *self, python_object *timer_and_part)
{
    (void)self;
    torch_step_end((uint32_t)(PyLong_AsLong(timer_and_part) >> PART_BITS));
    return PyLong_FromLong(0);
}

static python_object *count(python_object *self, python_object *gauge)
{
    (void)self;
    telem_gauge_add((telem_gauge){(uint32_t)PyLong_AsLong(gauge)}, 1);
    return PyLong_FromLong(0);
}

void *telem_torch_builtin(int index)
{
    static struct python_method methods[] = {{"begin", begin, METH_O, NULL},
                                             {"end", end, METH_O, NULL},
                                             {"end_step", end_step, METH_O, NULL},
                                             {"count", count, METH_O, NULL}};

    return PyCFunction_NewEx(&methods[index], NULL, NULL);
}
