/*
 * How many records a launch of a graph must bring: one for each kernel, copy and memset in it.
 * That is the least, for only the device knows how often the body of a condition runs.
 */
#ifndef ADAPTERS_CUPTI_GRAPHS_H
#define ADAPTERS_CUPTI_GRAPHS_H

#include "cupti/library.h"

/* Forgets all graphs, which may have changed while nobody listened, and asks for news of them. */
void graphs_enable(void);
void graphs_observe(CUpti_CallbackId id, const CUpti_ResourceData *resource);

void graphs_child_added(uint64_t graph, uint64_t child);
void graphs_instantiated(uint64_t executable, uint64_t graph);
void graphs_node_disabled(uint64_t executable);
void graphs_forget(uint64_t graph_or_executable);

/* 1 for a graph that was not seen to be built. */
uint32_t graphs_records_owed(uint64_t executable);

#endif
