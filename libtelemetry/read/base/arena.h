/* Memory that is handed out piece by piece and released at once, and arrays that grow. */
#ifndef READ_BASE_ARENA_H
#define READ_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* All zeros is an empty arena. Pieces never move. */
struct arena {
    struct arena_block *blocks;
    char *next;
    size_t room;
    size_t total;
};

/* Room for `count` items, aligned to 8 bytes and not cleared, or NULL with no memory. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size);

/* A copy of `length` bytes with a NUL after them, or NULL with no memory. */
char *arena_text(struct arena *arena, const char *text, size_t length);

/* Leaves the arena empty. */
void arena_release(struct arena *arena);

/* All zeros is an empty list. Items move as it grows; release them with free(). */
struct list {
    void *items;
    size_t count;
    size_t capacity;
};

/* Appends `count` items, not cleared, and returns the first, or NULL with no memory. */
void *list_extend(struct list *list, size_t count, size_t size);

/* Makes room for `count` more items without counting them. False with no memory. */
bool list_reserve(struct list *list, size_t count, size_t size);

/* Gives back the room beyond its items, if that is much. They may move. */
void list_fit(struct list *list, size_t size);

/* Appends a copy of one item and returns it, or NULL with no memory. */
void *list_append(struct list *list, const void *item, size_t size);

/* Appends a copy of the items of `other`. False with no memory. */
bool list_append_all(struct list *list, const struct list *other, size_t size);

/* Sorts the list, in linear time if it is in order already. */
void list_sort(struct list *list, size_t size, int (*compare)(const void *, const void *));

/* The sign of `left` - `right`. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

#endif
