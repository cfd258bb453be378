#include "arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_BLOCK = 960,
    LARGEST_BLOCK = 1 << 16,
    SMALLEST_LIST = 8,
    SMALLEST_TO_GIVE_BACK = 4096,
};

struct arena_block {
    struct arena_block *older;
    uint64_t words[];
};

static void *add_block(struct arena *arena, size_t bytes)
{
    struct arena_block *block = malloc(sizeof(*block) + bytes);

    if (!block)
        return NULL;
    block->older = arena->blocks;
    arena->blocks = block;
    return block->words;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        return NULL;
    bytes = (bytes + 7) & ~(size_t)7;
    if (bytes > arena->room || !arena->next) {
        size_t block_bytes = SMALLEST_BLOCK + arena->total;

        if (block_bytes > LARGEST_BLOCK)
            block_bytes = LARGEST_BLOCK;
        if (bytes > block_bytes / 2)
            return add_block(arena, bytes);
        char *block = add_block(arena, block_bytes);
        if (!block)
            return NULL;
        arena->next = block;
        arena->room = block_bytes;
        arena->total += block_bytes;
    }
    void *piece = arena->next;
    arena->next += bytes;
    arena->room -= bytes;
    return piece;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count, size);

    if (copy && count)
        memcpy(copy, items, count * size);
    return copy;
}

/* Text needs no alignment, so it is packed from the end of the block. */
static char *alloc_text(struct arena *arena, size_t bytes)
{
    if (bytes > arena->room)
        return arena_alloc(arena, bytes, 1);
    arena->room -= bytes;
    return arena->next + arena->room;
}

char *arena_text(struct arena *arena, const char *text, size_t length)
{
    char *copy = alloc_text(arena, length + 1);

    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

void arena_release(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;

        arena->blocks = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}

void *list_extend(struct list *list, size_t count, size_t size)
{
    if (count > list->capacity - list->count || !list->items) {
        size_t capacity = list->capacity ? list->capacity * 2 : SMALLEST_LIST;

        if (count > SIZE_MAX - list->count)
            return NULL;
        if (capacity < list->count + count)
            capacity = list->count + count;
        void *items = reallocarray(list->items, capacity, size);
        if (!items)
            return NULL;
        list->items = items;
        list->capacity = capacity;
    }
    list->count += count;
    return (char *)list->items + (list->count - count) * size;
}

bool list_reserve(struct list *list, size_t count, size_t size)
{
    if (!list_extend(list, count, size))
        return false;
    list->count -= count;
    return true;
}

void list_fit(struct list *list, size_t size)
{
    /* Small remainders would only break up the heap. */
    if (!list->count || (list->capacity - list->count) * size < SMALLEST_TO_GIVE_BACK)
        return;

    void *items = reallocarray(list->items, list->count, size);
    if (!items)
        return;
    list->items = items;
    list->capacity = list->count;
}

void *list_append(struct list *list, const void *item, size_t size)
{
    void *copy = list_extend(list, 1, size);

    return copy ? memcpy(copy, item, size) : NULL;
}

bool list_append_all(struct list *list, const struct list *other, size_t size)
{
    void *items = list_extend(list, other->count, size);

    if (items && other->count)
        memcpy(items, other->items, other->count * size);
    return items != NULL;
}

void list_sort(struct list *list, size_t size, int (*compare)(const void *, const void *))
{
    const char *items = list->items;

    for (size_t i = 1; i < list->count; i++) {
        if (compare(items + (i - 1) * size, items + i * size) > 0) {
            qsort(list->items, list->count, size, compare);
            return;
        }
    }
}
