#include <criterion/criterion.h>

#include "report/span_records.h"

static struct span_tree tree;

static void free_tree(void)
{
    span_tree_free(&tree);
}

TestSuite(span_tree, .fini = free_tree, .timeout = 60);

static telem_record span(const char *name, uint64_t id, uint64_t parent, uint64_t start_ns,
                         uint64_t end_ns)
{
    return (telem_record){.type = TELEM_RECORD_SPAN,
                          .name = name,
                          .id = id,
                          .parent = parent,
                          .time_ns = start_ns,
                          .duration_ns = end_ns - start_ns};
}

static void add_process(const telem_record *records, size_t count)
{
    struct span_totals totals = {.tree = &tree};
    struct span_records spans = {.totals = &totals};

    for (size_t i = 0; i < count; i++)
        span_records_note(&spans, &records[i]);
    for (size_t i = 0; i < count; i++)
        span_records_add(&spans, &records[i]);
    span_records_end(&spans);
    span_records_free(&spans);
    span_totals_free(&totals);
}

static void grow(const telem_record *records, size_t count)
{
    add_process(records, count);
    span_tree_finish(&tree);
}

#define GROW(records) grow(records, sizeof(records) / sizeof((records)[0]))

static void expect_node(size_t index, const char *name, size_t depth, uint64_t count,
                        uint64_t total_ns, uint64_t self_ns)
{
    cr_assert_lt(index, tree.ordered.count);

    const struct span_node *node = tree.ordered.at[index];
    cr_assert_str_eq(node->name, name);
    cr_assert(node->depth == depth && node->count == count, "the place of %s", name);
    cr_assert(node->total_ns == total_ns && node->self_ns == self_ns, "the time of %s", name);
}

Test(span_tree, sums_by_path_and_takes_children_from_self_time)
{
    const telem_record records[] = {
        span("step", 1, 0, 0, 100), span("load", 2, 1, 10, 20),   span("run", 3, 1, 20, 90),
        span("load", 4, 3, 30, 35), span("step", 5, 0, 200, 250), span("run", 6, 5, 205, 245),
    };

    GROW(records);
    expect_node(0, "step", 0, 2, 150, 20 + 10);
    expect_node(1, "run", 1, 2, 110, 65 + 40);
    expect_node(2, "load", 2, 1, 5, 5);
    expect_node(3, "load", 1, 1, 10, 10);
    cr_assert_eq(tree.ordered.count, 4);
}

Test(span_tree, children_that_overlap_or_stick_out_count_once_and_detached_ones_not_at_all)
{
    telem_record records[] = {
        span("early", 2, 1, 0, 120), span("parent", 1, 0, 100, 200),   span("a", 3, 1, 130, 150),
        span("b", 4, 1, 140, 160),   span("detached", 5, 1, 160, 190), span("late", 6, 1, 195, 300),
    };

    records[4].detached = true;
    GROW(records);
    expect_node(0, "parent", 0, 1, 100, 100 - 20 - 30 - 5);
}

Test(span_tree, ids_are_a_process_s_own_and_a_span_without_its_parent_is_a_root)
{
    telem_record records[] = {span("here", 1, 0, 0, 100), span("elsewhere", 2, 1, 10, 20)};

    add_process(&records[0], 1);
    grow(&records[1], 1);
    expect_node(0, "here", 0, 1, 100, 100);
    expect_node(1, "elsewhere", 0, 1, 10, 10);
}

Test(span_tree, spans_and_work_that_come_before_their_parents_go_under_them)
{
    const telem_record records[] = {
        {.type = TELEM_RECORD_LAUNCH, .parent = 3, .time_ns = 5, .duration_ns = 7},
        span("inner", 3, 2, 10, 20),
        span("middle", 2, 1, 10, 20),
        span("outer", 1, 0, 10, 20),
    };

    GROW(records);
    expect_node(0, "outer", 0, 1, 10, 0);
    expect_node(1, "middle", 1, 1, 10, 0);
    expect_node(2, "inner", 2, 1, 10, 10);
    for (size_t i = 0; i < 3; i++)
        cr_assert_eq(((const struct span_node *)tree.ordered.at[i])->work.launch_ns, 7);
    cr_assert_eq(tree.outside.work.launches, 0);
}

Test(span_tree, a_loop_of_parents_ends)
{
    const telem_record records[] = {span("a", 1, 2, 0, 30), span("b", 2, 3, 0, 20),
                                    span("c", 3, 2, 0, 10), span("self", 4, 4, 0, 5)};

    GROW(records);
    cr_assert_eq(tree.ordered.count, 4);
}
