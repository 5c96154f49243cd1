// The sizes at which a job searches: the corners of a grid over the request's axes. Each cell of it
// gets winners that passed at its corners and at awkward sizes inside, so no answer lies beyond
// what was checked.
#pragma once

#include "proto/request/sizes.h"

struct size_grid {
    const struct size_axes *axes;
    int64_t points[SIZES_MAX_AXES][SIZES_MAX_CORNERS]; // ascending
    size_t point_counts[SIZES_MAX_AXES];
    size_t corner_count, cell_count;
};

enum awkwardness {
    AWKWARD_PAST_MULTIPLE = 0, // of a power of two, by one
    AWKWARD_PRIME = 1,         // and 2 for twice a prime, and so on
};

void grid_create(struct size_grid *grid, const struct size_axes *axes);
// Both ascend, with the last axis fastest. Along a list, a cell is one value.
struct size grid_corner(const struct size_grid *grid, size_t index);
struct size_box grid_cell(const struct size_grid *grid, size_t index);
// A size in the cell, counted in the axes' steps. An axis with no room has the cell's upper end.
struct size grid_awkward(const struct size_grid *grid, const struct size_box *cell,
                         int awkwardness);
// Of the cells with the same listed values as this one, the first with room for every kind of size,
// or else the last.
struct size_box grid_roomy_cell(const struct size_grid *grid, const struct size_box *like);
// A size in the cell, evenly in its logarithm. An odd seed gives a round one, as constraints like.
struct size grid_draw(const struct size_grid *grid, const struct size_box *cell, uint64_t seed);
// The inverse square of the distance between two sizes of a cell, by the ratios of their values.
double grid_nearness(const struct size_grid *grid, const struct size *a, const struct size *b);
