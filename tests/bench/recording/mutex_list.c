#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "mutex_list.h"

enum { CAPACITY = 64 };

struct values {
    telem_value *items;
    size_t count;
};

struct launch {
    char *kernel;
    char *precision;
    struct values shape;
    struct values tuning;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct launch launches[CAPACITY];
static size_t length;

static struct values copy_values(const telem_value *values, size_t count)
{
    struct values copy = {malloc(count * sizeof *values), count};

    if (!copy.items)
        abort();
    for (size_t i = 0; i < count; i++)
        copy.items[i] = (telem_value){strdup(values[i].key), values[i].value};
    return copy;
}

static void free_values(struct values values)
{
    for (size_t i = 0; i < values.count; i++)
        free((char *)values.items[i].key);
    free(values.items);
}

void mutex_list_record(const char *kernel, const char *precision, const telem_value *shape,
                       size_t shape_count, const telem_value *tuning, size_t tuning_count)
{
    struct launch launch = {strdup(kernel), strdup(precision), copy_values(shape, shape_count),
                            copy_values(tuning, tuning_count)};

    pthread_mutex_lock(&mutex);
    if (length == CAPACITY) {
        free(launches[0].kernel);
        free(launches[0].precision);
        free_values(launches[0].shape);
        free_values(launches[0].tuning);
        memmove(launches, launches + 1, --length * sizeof launch);
    }
    launches[length++] = launch;
    pthread_mutex_unlock(&mutex);
}

uint64_t mutex_list_newest_value(void)
{
    return launches[length - 1].shape.items[0].value;
}
