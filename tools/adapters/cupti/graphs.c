#include "cupti/graphs.h"

#include <search.h>
#include <stdlib.h>

#include "common/adapter.h"
#include "common/process.h"
#include "common/range_map.h"
#include "cupti/subscription.h"

/* A graph, or an executable one. */
struct graph {
    struct range handle;
    uint32_t records;
    uint32_t childrens_records;
};

/* Under process_lock(). */
static struct range_map graphs;

static void store(uint64_t handle, uint32_t records)
{
    struct graph *graph = adapter_allocate(sizeof(*graph));

    if (!graph)
        return;
    *graph = (struct graph){.handle = {handle, handle}, .records = records};
    process_lock();
    range_map_put(&graphs, &graph->handle);
    process_unlock();
}

static void add_node(uint64_t handle)
{
    process_lock();

    struct graph *graph = range_map_find(&graphs, handle);

    if (graph)
        graph->records++;
    process_unlock();
}

static void remove_node(uint64_t handle)
{
    process_lock();

    struct graph *graph = range_map_find(&graphs, handle);

    if (graph && graph->records > 0)
        graph->records--;
    process_unlock();
}

/* CUPTI does not say which child has gone, so none is counted on from now. */
static void remove_child(uint64_t handle)
{
    process_lock();

    struct graph *graph = range_map_find(&graphs, handle);

    if (graph)
        graph->childrens_records = 0;
    process_unlock();
}

void graphs_enable(void)
{
    static const CUpti_CallbackId news[] = {
        CUPTI_CBID_RESOURCE_GRAPH_CREATED,
        CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
    };

    process_lock();
    tdestroy(graphs.root, free);
    graphs.root = NULL;
    process_unlock();
    for (size_t index = 0; index < sizeof(news) / sizeof(*news); index++)
        subscription_enable(CUPTI_CB_DOMAIN_RESOURCE, news[index]);
}

static bool has_a_record(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
           type == CU_GRAPH_NODE_TYPE_MEMSET;
}

void graphs_observe(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    const CUpti_GraphData *news = resource->resourceDescriptor;

    if (!news)
        return;

    uint64_t graph = (uintptr_t)news->graph;

    switch (id) {
    case CUPTI_CBID_RESOURCE_GRAPH_CREATED:
        store(graph, 0);
        break;
    case CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING:
        graphs_forget(graph);
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
        if (has_a_record(news->nodeType))
            add_node(graph);
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING:
        if (has_a_record(news->nodeType))
            remove_node(graph);
        else if (news->nodeType == CU_GRAPH_NODE_TYPE_GRAPH)
            remove_child(graph);
        break;
    default:
        break;
    }
}

static uint32_t all_records(const struct graph *graph)
{
    return graph->records + graph->childrens_records;
}

void graphs_child_added(uint64_t graph, uint64_t child)
{
    process_lock();

    struct graph *parent = range_map_find(&graphs, graph);
    const struct graph *added = range_map_find(&graphs, child);

    if (parent && added)
        parent->childrens_records += all_records(added);
    process_unlock();
}

void graphs_instantiated(uint64_t executable, uint64_t graph)
{
    store(executable, graphs_records_owed(graph));
}

/* Enabling adds none again, for the node may have been enabled already. */
void graphs_node_disabled(uint64_t executable)
{
    remove_node(executable);
}

void graphs_forget(uint64_t graph_or_executable)
{
    process_lock();
    free(range_map_take(&graphs, graph_or_executable));
    process_unlock();
}

uint32_t graphs_records_owed(uint64_t executable)
{
    process_lock();

    const struct graph *graph = range_map_find(&graphs, executable);
    uint32_t records = graph ? all_records(graph) : 1;

    process_unlock();
    return records;
}
