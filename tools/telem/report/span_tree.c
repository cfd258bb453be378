#include "report/span_tree.h"

#include "libtelemetry/plumbing/hash.h"
#include "model/record.h"

const char span_source_totals[] = "totals";
const char span_source_rings[] = "rings";

void span_work_add(struct span_work *sum, const struct span_work *work)
{
    sum->launches += work->launches;
    sum->launch_ns = add_saturating(sum->launch_ns, work->launch_ns);
    sum->ops += work->ops;
    sum->upload_bytes = add_saturating(sum->upload_bytes, work->upload_bytes);
    sum->download_bytes = add_saturating(sum->download_bytes, work->download_bytes);
    sum->copy_bytes = add_saturating(sum->copy_bytes, work->copy_bytes);
    sum->op_bytes = add_saturating(sum->op_bytes, work->op_bytes);
    sum->allocated_bytes = add_saturating(sum->allocated_bytes, work->allocated_bytes);
    sum->submitted_bytes = add_saturating(sum->submitted_bytes, work->submitted_bytes);
}

bool span_work_any(const struct span_work *work)
{
    return work->launches || work->ops || work->upload_bytes || work->download_bytes ||
           work->copy_bytes || work->allocated_bytes || work->submitted_bytes;
}

struct span_node *span_tree_node(struct span_tree *tree, struct span_node wanted, const char *kind)
{
    bool added;

    if (wanted.parent && wanted.parent->depth + 1 == SPAN_TREE_DEPTH)
        wanted.parent = wanted.parent->parent;
    wanted.depth = wanted.parent ? wanted.parent->depth + 1 : 0;
    wanted.kind = kind;
    keyed_bytes(&tree->nodes, &wanted, offsetof(struct span_node, kind));

    struct span_node *node = keyed_get(&tree->nodes, sizeof *node, &added);
    if (added) {
        *node = wanted;
        node->number = tree->numbered.count;
        list_add(&tree->numbered, node);
    }
    return node;
}

static int by_total(const void *opaque_left, const void *opaque_right)
{
    const struct span_node *left = *(struct span_node *const *)opaque_left;
    const struct span_node *right = *(struct span_node *const *)opaque_right;

    return compare_numbers(right->total_ns, left->total_ns);
}

static void add_work_to_parent(const struct span_node *node)
{
    struct span_work work = node->work;

    /* The totals of the timer around a mark have counted these already. */
    if (node->source != node->parent->source) {
        work.launches = 0;
        work.launch_ns = 0;
        work.ops = 0;
    }
    span_work_add(&node->parent->work, &work);
}

/* Lists `node`, its later siblings and all below them, and adds their work to their parents'. */
static void order_nodes(struct span_tree *tree,
                        struct span_node *node) /* NOLINT(misc-no-recursion) */
{
    for (size_t position = 0; node; node = node->next_sibling) {
        node->position = position++;
        list_add(&tree->ordered, node);
        order_nodes(tree, node->first_child);
        node->self_ns = subtract_or_zero(node->self_ns, node->children_ns);
        if (node->parent)
            add_work_to_parent(node);
    }
}

/* A record whose parent left none makes a node at the top, though the totals count it inside. */
static void choose_listed(const struct span_tree *tree)
{
    for (size_t i = 0; i < tree->numbered.count; i++) {
        struct span_node *node = tree->numbered.at[i];

        if (!node->count && !span_work_any(&node->work))
            continue;
        for (; node && !node->is_listed; node = node->parent)
            node->is_listed = true;
    }
}

void span_tree_finish(struct span_tree *tree)
{
    void **nodes = keyed_sorted(&tree->nodes, by_total);
    struct span_node *first_root = NULL;

    choose_listed(tree);
    for (size_t i = keyed_count(&tree->nodes); i-- > 0;) {
        struct span_node *node = nodes[i];
        struct span_node **first = node->parent ? &node->parent->first_child : &first_root;

        if (!node->is_listed)
            continue;
        node->siblings_left = *first ? (*first)->siblings_left + 1 : 1;
        node->next_sibling = *first;
        *first = node;
    }
    free(nodes);
    order_nodes(tree, first_root);
    tree->outside.name = "(in no span)";
}

uint64_t span_node_key(const struct span_node *node)
{
    uint64_t hash = HASH_START;

    for (; node; node = node->parent) {
        hash = hash_part(hash, node->name ? node->name : "");
        for (size_t i = 0; i < node->label_count; i++)
            hash = hash_part(hash_part(hash, node->labels[i].key), node->labels[i].value);
    }
    return hash | 1;
}

const struct span_node *span_tree_find(const struct span_tree *tree, uint64_t key)
{
    for (size_t i = 0; key && i < tree->ordered.count; i++)
        if (span_node_key(tree->ordered.at[i]) == key)
            return tree->ordered.at[i];
    return NULL;
}

void span_tree_free(struct span_tree *tree)
{
    free(tree->ordered.at);
    free(tree->numbered.at);
    keyed_free(&tree->nodes, NULL);
    keyed_free(&tree->names, NULL);
}
