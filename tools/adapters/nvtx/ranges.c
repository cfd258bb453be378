#include "nvtx/ranges.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/adapter.h"
#include "common/process.h"
#include "common/range_map.h"
#include "nvtx/timers.h"

/* Bounds the memory of a program that never ends its ranges. */
enum { MAX_OPEN_RANGES = 65536, FIRST_CAPACITY = 16 };

struct pushed_range {
    const char *domain;
    int level;
    telem_span span;
    char *label; /* for the timeline, if the timer has a shorter name */
};

/* One thread's pushed ranges of all domains, outermost first. */
struct stack {
    struct pushed_range *ranges;
    size_t count;
    size_t capacity;
    size_t refused; /* pushes that found no room, and whose pops are still to come */
};

struct started_range {
    struct range id;
    telem_span span;
    char label[]; /* empty if it is the timer's name */
};

static _Thread_local struct stack thread_stack;
static pthread_key_t stack_key;

/* Under process_lock(). */
static struct range_map started;
static size_t started_count;
static uint64_t last_id;

static void free_stack(void *pointer)
{
    struct stack *stack = pointer;

    for (size_t index = 0; index < stack->count; index++)
        free(stack->ranges[index].label);
    free(stack->ranges);
    *stack = (struct stack){0};
}

void ranges_init(void)
{
    pthread_key_create(&stack_key, free_stack);
}

static bool make_room(struct stack *stack)
{
    size_t capacity = stack->capacity ? 2 * stack->capacity : FIRST_CAPACITY;
    struct pushed_range *ranges;

    if (stack->count < stack->capacity)
        return true;
    if (stack->refused || capacity > MAX_OPEN_RANGES)
        return false;
    ranges = realloc(stack->ranges, capacity * sizeof(*ranges));
    if (!ranges)
        return false;
    stack->ranges = ranges;
    stack->capacity = capacity;
    pthread_setspecific(stack_key, stack);
    return true;
}

static struct pushed_range *innermost(const struct stack *stack, const char *domain)
{
    for (size_t index = stack->count; index > 0; index--)
        if (stack->ranges[index - 1].domain == domain)
            return &stack->ranges[index - 1];
    return NULL;
}

static struct pushed_range begin_pushed(const char *domain, const char *name, int level)
{
    bool shortened;
    telem_timer timer = range_timer(domain, name, &shortened);
    struct pushed_range range = {.domain = domain, .level = level};
    char buffer[NAME_SIZE];

    if (timer.id && shortened)
        range.label = strdup(range_label(domain, name, buffer));
    range.span = timer.id
                     ? telem_span_begin(timer)
                     : telem_mark_begin(range_label(domain, name, buffer), TELEM_SPAN_FUNCTION);
    return range;
}

static void end_span(telem_span *span, const char *label)
{
    if (label && *label)
        telem_mark_end(span, label);
    else
        telem_span_end(span);
}

int ranges_push(const char *domain, const char *name)
{
    struct stack *stack = &thread_stack;
    const struct pushed_range *outer = innermost(stack, domain);
    int level = outer ? outer->level + 1 : 0;

    if (!make_room(stack)) {
        stack->refused++;
        adapter_count_errors("too_many_ranges", 1);
        return -1;
    }
    stack->ranges[stack->count++] = begin_pushed(domain, name, level);
    return level;
}

int ranges_pop(const char *domain)
{
    struct stack *stack = &thread_stack;
    struct pushed_range *range = innermost(stack, domain);
    int level;

    if (stack->refused) {
        stack->refused--;
        return -1;
    }
    if (!range) {
        adapter_count_errors("pop_without_push", 1);
        return -1;
    }
    end_span(&range->span, range->label);
    free(range->label);
    level = range->level;
    stack->count--;
    memmove(range, range + 1, (size_t)(stack->ranges + stack->count - range) * sizeof(*range));
    return level;
}

/* Takes the range over. Returns its id, or 0. */
static uint64_t keep_started(struct started_range *range)
{
    uint64_t id = 0;

    process_lock();
    last_id++;
    range->id = (struct range){last_id, last_id};
    if (started_count == MAX_OPEN_RANGES) {
        free(range);
    } else if (range_map_put(&started, &range->id)) {
        started_count++;
        id = last_id;
    }
    process_unlock();
    return id;
}

uint64_t ranges_start(const char *domain, const char *name)
{
    bool shortened;
    telem_timer timer = range_timer(domain, name, &shortened);
    char buffer[NAME_SIZE];
    const char *label = timer.id && !shortened ? "" : range_label(domain, name, buffer);
    size_t label_size = strlen(label) + 1;
    struct started_range *range = malloc(sizeof(*range) + label_size);
    uint64_t id = 0;

    if (range) {
        memcpy(range->label, label, label_size);
        range->span = timer.id ? telem_span_begin_as(timer, TELEM_SPAN_DETACHED)
                               : telem_mark_begin(NULL, TELEM_SPAN_DETACHED);
        id = keep_started(range);
    }
    if (!id)
        adapter_count_errors("too_many_ranges", 1);
    return id;
}

void ranges_end(uint64_t id)
{
    struct started_range *range;

    if (!id)
        return;
    process_lock();
    range = range_map_take(&started, id);
    if (range)
        started_count--;
    process_unlock();
    if (!range)
        adapter_count_errors("end_without_start", 1);
    else
        end_span(&range->span, range->label);
    free(range);
}

void ranges_mark(const char *domain, const char *name)
{
    char buffer[NAME_SIZE];

    telem_mark_instant(range_label(domain, name, buffer));
}
