#include "json_tree.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>

#include "hash.h"

enum {
    MOST_MEBIBYTES = 256,
    MOST_VALUES = 1 << 16, /* outside arrays */
    /* Past so many values, arrays are left in the text. A harness lists a number for each round. */
    LARGE_STRICT_TREE = 1 << 13,
    LARGE_LENIENT_TREE = 1 << 19,
    SHORTEST_OBJECT = 8, /* in bytes; no shorter one says anything */
    LONG_ARRAY_BYTES = 4096,
    QUOTED_BYTES = 40,
    FIRST_BLOCK_BYTES = 1000,
    LARGEST_BLOCK_BYTES = 1 << 16,
    FEW_KEYS = 64,
};

struct json_block {
    struct json_block *next;
    size_t size;
    size_t used;
    alignas(void *) char bytes[];
};

/* Of an array that was left in the text. */
struct json_cursor {
    const char *start; /* past its bracket */
    const char *limit; /* past its other bracket */
    struct json_tree element;
    struct json_cursor *next; /* of the same tree */
};

/* An array or object that has not been closed. */
struct open_value {
    struct json_value *value;
    struct json_value *last; /* inside it */
    const char *start;       /* past its bracket */
    uint32_t count;
    bool holds_objects;
};

struct builder {
    struct json_tree *tree;
    const char *text;
    struct json_fault *fault;
    const char *key; /* of the value that comes next */
    struct open_value open[JSON_DEEPEST + 1];
    unsigned outer_array; /* 1 + the depth of the outermost array that is open; 0 if none is */
    ptrdiff_t room;       /* for values, until the tree is large */
    size_t values_outside_arrays;
    /* The rest is then only checked, since a fault of the text says more than "out of memory". */
    bool lacks_memory;
};

static void *allocate(struct builder *builder, size_t size)
{
    struct json_block *block = builder->tree->blocks;

    size = (size + alignof(void *) - 1) / alignof(void *) * alignof(void *);
    if (!block || block->size - block->used < size) {
        size_t room = block ? block->size * 4 : FIRST_BLOCK_BYTES;

        if (room > LARGEST_BLOCK_BYTES)
            room = LARGEST_BLOCK_BYTES;
        if (room < size)
            room = size;
        block = builder->lacks_memory ? NULL : malloc(sizeof(*block) + room);
        builder->lacks_memory = !block;
        if (!block)
            return NULL;
        *block = (struct json_block){builder->tree->blocks, room, 0};
        builder->tree->blocks = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

static const char *copy_bytes(struct builder *builder, const struct json_token *token)
{
    char *copy = allocate(builder, token->length + 1);

    if (copy) {
        memcpy(copy, token->bytes, token->length);
        copy[token->length] = '\0';
    }
    return copy;
}

/* Whether it is an integer, and too large. */
static bool overflows(const char *digits, size_t length)
{
    bool is_negative = digits[0] == '-';
    const char *limit = is_negative ? "-9223372036854775808" : "18446744073709551615";

    if (length < strlen(limit))
        return false;
    for (size_t i = is_negative; i < length; i++) {
        if (digits[i] < '0' || digits[i] > '9')
            return false;
    }
    return length > strlen(limit) || memcmp(digits, limit, length) > 0;
}

static bool check_exact(const struct builder *builder, const struct json_token *token)
{
    if (token->type == JSON_STRING && memchr(token->bytes, '\0', token->length))
        return json_fail(builder->fault, -EINVAL, json_token_start(token),
                         "a string holds \\u0000; names may hold no NUL");
    if (token->type == JSON_NUMBER && overflows(token->bytes, token->length))
        return json_fail(builder->fault, -ERANGE, json_token_start(token),
                         "the integer %.*s does not fit in 64 bits",
                         token->length < QUOTED_BYTES ? (int)token->length : QUOTED_BYTES,
                         token->bytes);
    return true;
}

/* `slots` is a table of NULLs, and `mask` + 1 of them are more than the keys. */
static bool repeats_a_key(const struct json_value *object, const char **slots, size_t mask)
{
    for (const struct json_value *member = object->first; member; member = member->next) {
        size_t at = hash_word(0, hash_string(member->key)) & mask;

        for (; slots[at]; at = (at + 1) & mask) {
            if (strcmp(slots[at], member->key) == 0)
                return true;
        }
        slots[at] = member->key;
    }
    return false;
}

static bool check_keys(struct builder *builder, const struct open_value *object)
{
    const char *few[2 * FEW_KEYS];
    size_t size = 4;

    while (size < 2 * (size_t)object->count)
        size *= 2;

    const char **slots =
        object->count <= FEW_KEYS ? few : (const char **)allocate(builder, size * sizeof(*slots));
    if (!slots)
        return true;
    memset((void *)slots, 0, size * sizeof(*slots));
    return !repeats_a_key(object->value, slots, size - 1) ||
           json_fail(builder->fault, -EINVAL, object->start - 1,
                     "an object has the same key twice; keep one of them");
}

static bool is_building(const struct builder *builder)
{
    return !builder->lacks_memory && (!builder->outer_array || builder->room > 0);
}

static struct json_value *build_value(struct builder *builder, const struct json_token *token,
                                      struct open_value *parent)
{
    struct json_value *value = allocate(builder, sizeof(*value));

    if (!value)
        return NULL;
    *value = (struct json_value){.type = token->type, .key = builder->key};
    if (token->bytes)
        value->text = copy_bytes(builder, token);
    if (!parent)
        builder->tree->root = value;
    else if (parent->last)
        parent->last->next = value;
    else
        parent->value->first = value;
    if (parent)
        parent->last = value;
    builder->room--;
    return value;
}

static bool take_value(struct builder *builder, const struct json_token *token)
{
    struct open_value *parent = token->depth ? &builder->open[token->depth - 1] : NULL;
    struct json_value *value = is_building(builder) ? build_value(builder, token, parent) : NULL;

    builder->key = NULL;
    if (parent && parent->count++ == 0)
        parent->holds_objects = token->type == JSON_OBJECT;
    if (!builder->outer_array && ++builder->values_outside_arrays > MOST_VALUES)
        return json_fail(builder->fault, -EFBIG, json_token_start(token),
                         "not a snapshot: an object holds more than %d values outside its lists",
                         MOST_VALUES);
    if (token->type == JSON_ARRAY || token->type == JSON_OBJECT)
        builder->open[token->depth] = (struct open_value){.value = value, .start = token->end};
    if (token->type == JSON_ARRAY && !builder->outer_array)
        builder->outer_array = token->depth + 1;
    return true;
}

static void leave_in_text(struct builder *builder, const struct open_value *array, const char *end)
{
    struct json_cursor *cursor = allocate(builder, sizeof(*cursor));

    if (!cursor)
        return;
    *cursor = (struct json_cursor){
        array->start, end, {.dialect = builder->tree->dialect}, builder->tree->cursors};
    builder->tree->cursors = cursor;
    array->value->cursor = cursor;
    array->value->first = NULL;
}

static bool take_closing(struct builder *builder, const struct json_token *token)
{
    const struct open_value *closed = &builder->open[token->depth];
    bool is_outer_array = builder->outer_array == token->depth + 1;
    bool is_whole = is_building(builder);
    size_t bytes = (size_t)(token->end - closed->start);

    if (token->end[-1] == ']' && closed->holds_objects && bytes >= LONG_ARRAY_BYTES &&
        closed->count > bytes / SHORTEST_OBJECT)
        return json_fail(builder->fault, -EINVAL, closed->start - 1,
                         "not a snapshot: a list holds %u objects with next to nothing in them",
                         closed->count);
    if (is_outer_array)
        builder->outer_array = 0;
    if (!closed->value || builder->lacks_memory)
        return true;
    closed->value->count = closed->count;
    if (is_outer_array && !is_whole && closed->count)
        leave_in_text(builder, closed, token->end);
    if (is_whole && closed->value->type == JSON_OBJECT && builder->tree->dialect == JSON_STRICT)
        return check_keys(builder, closed);
    return true;
}

static bool take_token(void *context, const struct json_token *token)
{
    struct builder *builder = context;

    if (token->end - builder->text > (ptrdiff_t)MOST_MEBIBYTES << 20)
        return json_fail(builder->fault, -EFBIG, token->after, "the snapshot is longer than %d MiB",
                         MOST_MEBIBYTES);
    if (token->kind == JSON_TOKEN_CLOSE)
        return take_closing(builder, token);
    if (builder->tree->dialect == JSON_STRICT && !check_exact(builder, token))
        return false;
    if (token->kind == JSON_TOKEN_VALUE)
        return take_value(builder, token);
    if (is_building(builder))
        builder->key = copy_bytes(builder, token);
    return true;
}

bool json_parse(struct json_tree *tree, const char *text, size_t length, enum json_dialect dialect,
                struct json_fault *fault)
{
    struct builder builder = {.tree = tree, .text = text, .fault = fault};
    struct json_scan scan = {text,       text + length, dialect == JSON_LENIENT,
                             take_token, &builder,      fault};

    builder.room = dialect == JSON_STRICT ? LARGE_STRICT_TREE : LARGE_LENIENT_TREE;
    *tree = (struct json_tree){.dialect = dialect};
    tree->end = json_scan(&scan);
    if (tree->end && builder.lacks_memory)
        return json_fail(fault, -ENOMEM, text, "out of memory");
    return tree->end != NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth. */
void json_tree_free(struct json_tree *tree)
{
    for (struct json_cursor *cursor = tree->cursors; cursor; cursor = cursor->next)
        json_tree_free(&cursor->element);
    tree->cursors = NULL;
    tree->root = NULL;
    while (tree->blocks) {
        struct json_block *block = tree->blocks;

        tree->blocks = block->next;
        free(block);
    }
}

static struct json_value *parse_element(struct json_cursor *cursor, size_t index,
                                        struct json_fault *fault)
{
    struct json_tree *element = &cursor->element;
    const char *at = cursor->start;

    if (index)
        at = json_skip_space(element->end, cursor->limit) + strlen(",");
    json_tree_free(element);
    if (!json_parse(element, at, (size_t)(cursor->limit - at), element->dialect, fault))
        return NULL;
    return element->root;
}

struct json_value *json_element(struct json_value *array, size_t index, struct json_fault *fault)
{
    if (array->cursor)
        array->current = parse_element(array->cursor, index, fault);
    else
        array->current = index ? array->current->next : array->first;
    return array->current;
}
