/*
 * Parses JSON into a tree, with yajl. A tree takes several times the memory of its text. So once it
 * is large, its arrays are only checked and counted, and json_element() parses their elements one
 * at a time. The text must therefore outlive the tree.
 */
#ifndef PLUMBING_JSON_TREE_H
#define PLUMBING_JSON_TREE_H

#include "json_syntax.h"

enum json_dialect {
    /* Also refuses what would change in silence: integers past 64 bits, NULs and repeated keys. */
    JSON_STRICT,
    /* As harnesses write it: NaN and Infinity read as null. Of repeated keys the first counts. */
    JSON_LENIENT,
};

/* All zeros is empty. */
struct json_tree {
    struct json_value *root;
    const char *end; /* of the root, in the text */
    enum json_dialect dialect;
    struct json_block *blocks;
    struct json_cursor *cursors;
};

/* Parses the value at the start of `text`, whatever follows it. Free the tree either way. */
bool json_parse(struct json_tree *tree, const char *text, size_t length, enum json_dialect dialect,
                struct json_fault *fault);
void json_tree_free(struct json_tree *tree);

/*
 * Ask for an array's elements in order, from 0; each holds until the next is asked for. NULL with a
 * fault, such as a lack of memory; then ask for no more.
 */
struct json_value *json_element(struct json_value *array, size_t index, struct json_fault *fault);

#endif
