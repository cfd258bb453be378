#include <criterion/criterion.h>

#include "report/span_tree.h"

static struct span_tree tree;
static const telem_process processes[2];

static void free_tree(void)
{
    span_tree_free(&tree);
}

TestSuite(span_tree, .fini = free_tree, .timeout = 60);

static telem_record span(const char *name, uint64_t id, uint64_t parent, uint64_t start_ns,
                         uint64_t end_ns)
{
    return (telem_record){.type = TELEM_RECORD_SPAN,
                          .process = &processes[0],
                          .name = name,
                          .id = id,
                          .parent = parent,
                          .time_ns = start_ns,
                          .duration_ns = end_ns - start_ns};
}

static const struct span_node *grow(const telem_record *records, size_t count)
{
    for (size_t i = 0; i < count; i++)
        span_tree_add(&tree, &records[i], false);
    span_tree_finish(&tree);
    return tree.first_root;
}

#define GROW(records) grow(records, sizeof(records) / sizeof((records)[0]))

/* Returns the next node. */
static const struct span_node *expect_node(const struct span_node *node, const char *name,
                                           size_t depth, uint64_t count, uint64_t total_ns,
                                           uint64_t self_ns)
{
    cr_assert(node);
    cr_assert_str_eq(node->name->name, name);
    cr_assert(node->depth == depth && node->count == count, "the place of %s", name);
    cr_assert(node->total_ns == total_ns && node->self_ns == self_ns, "the time of %s", name);
    return span_node_next(node);
}

Test(span_tree, sums_by_path_and_takes_children_from_self_time)
{
    const telem_record records[] = {
        span("step", 1, 0, 0, 100), span("load", 2, 1, 10, 20),   span("run", 3, 1, 20, 90),
        span("load", 4, 3, 30, 35), span("step", 5, 0, 200, 250), span("run", 6, 5, 205, 245),
    };
    const struct span_node *node = GROW(records);

    node = expect_node(node, "step", 0, 2, 150, 20 + 10);
    node = expect_node(node, "run", 1, 2, 110, 65 + 40);
    node = expect_node(node, "load", 2, 1, 5, 5);
    cr_assert_null(expect_node(node, "load", 1, 1, 10, 10));
}

Test(span_tree, children_that_overlap_or_stick_out_count_once_and_detached_ones_not_at_all)
{
    telem_record records[] = {
        span("early", 2, 1, 0, 120), span("parent", 1, 0, 100, 200),   span("a", 3, 1, 130, 150),
        span("b", 4, 1, 140, 160),   span("detached", 5, 1, 160, 190), span("late", 6, 1, 195, 300),
    };

    records[4].detached = true;
    expect_node(GROW(records), "parent", 0, 1, 100, 100 - 20 - 30 - 5);
}

Test(span_tree, ids_are_a_process_s_own_and_a_span_without_its_parent_is_a_root)
{
    telem_record records[] = {span("here", 1, 0, 0, 100), span("elsewhere", 2, 1, 10, 20)};

    records[1].process = &processes[1];
    expect_node(expect_node(GROW(records), "here", 0, 1, 100, 100), "elsewhere", 0, 1, 10, 10);
}

Test(span_tree, a_loop_of_parents_ends)
{
    const telem_record records[] = {span("a", 1, 2, 0, 30), span("b", 2, 3, 0, 20),
                                    span("c", 3, 2, 0, 10), span("self", 4, 4, 0, 5)};
    size_t count = 0;

    for (const struct span_node *node = GROW(records); node; node = span_node_next(node))
        count++;
    cr_assert_eq(count, 4);
}
