#include "core/search/neighbour.h"

#include <string.h>

#define SCANNED_POINTS 256

static int compare_rows(const uint16_t *a, const uint16_t *b, size_t dimensions) {
    for (size_t i = 0; i < dimensions; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

// The first point that is not before `row`, or the last one.
static size_t locate(const struct space *space, const uint16_t *row) {
    size_t low = 0, high = space->count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_rows(space->points + middle * space->dimensions, row, space->dimensions) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Among the points around `start`, the one that shares most values with `row`.
static size_t scan(const struct space *space, size_t start, const uint16_t *row, size_t avoided) {
    size_t first = start > SCANNED_POINTS / 2 ? start - SCANNED_POINTS / 2 : 0;
    size_t nearest = start, most = 0;
    for (size_t point = first; point < first + SCANNED_POINTS && point < space->count; point++) {
        size_t shared = 0;
        for (size_t i = 0; i < space->dimensions; i++)
            shared += space->points[point * space->dimensions + i] == row[i];
        if (shared > most && point != avoided)
            nearest = point, most = shared;
    }
    return nearest;
}

size_t neighbour_of(const struct space *space, size_t point, struct random *random) {
    size_t dimensions = space->dimensions;
    if (dimensions == 0)
        return point;
    uint16_t row[REQUEST_MAX_PARAMETERS];
    memcpy(row, space->points + point * dimensions, dimensions * sizeof *row);
    do {
        size_t changed = random_below(random, dimensions);
        size_t values = space->parameters[changed].count;
        if (values > 1)
            row[changed] = (row[changed] + 1 + random_below(random, values - 1)) % values;
    } while (random_below(random, 3) == 0);

    size_t found = locate(space, row);
    // In a sample, the very neighbour is almost never there.
    return space->sampled ? scan(space, found, row, point) : found;
}
