#include "core/image/graph.h"

#include <stdlib.h>

#include "core/alloc.h"

#define MAX_STEPS 100000000

void graph_init(struct graph *graph, size_t node_count) {
    *graph = (struct graph){.nodes = must_calloc(node_count, sizeof *graph->nodes),
                            .reached = must_calloc(node_count, sizeof *graph->reached)};
}

void graph_clear(struct graph *graph, size_t node_count) {
    for (size_t i = 0; graph->nodes && i < node_count; i++)
        free(graph->nodes[i].edges);
    free(graph->nodes);
    free(graph->reached);
    *graph = (struct graph){0};
}

void graph_link(struct graph *graph, size_t from, size_t to) {
    struct graph_node *node = &graph->nodes[from];
    if (from == to || (node->edge_count && node->edges[node->edge_count - 1] == to))
        return;
    node->edges = must_grow(node->edges, node->edge_count, sizeof *node->edges);
    node->edges[node->edge_count++] = to;
}

void graph_rewind(struct graph *graph) {
    while (graph->reached_count)
        graph->nodes[graph->reached[--graph->reached_count]].rank = 0;
}

static void reach(struct graph *graph, size_t node) {
    graph->steps++;
    if (graph->nodes[node].rank)
        return;
    graph->reached[graph->reached_count++] = node;
    graph->nodes[node].rank = graph->reached_count;
}

void graph_walk(struct graph *graph, size_t node) {
    size_t next = graph->reached_count;
    for (reach(graph, node); next < graph->reached_count; next++) {
        const struct graph_node *from = &graph->nodes[graph->reached[next]];
        for (size_t i = 0; i < from->edge_count; i++)
            reach(graph, from->edges[i]);
    }
}

bool graph_exhausted(const struct graph *graph) {
    return graph->steps > MAX_STEPS;
}
