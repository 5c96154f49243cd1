#include "daemon/runner/sizes/grid.h"

#include <math.h>
#include <string.h>

#include "kernels/element.h"

#define ROOM 256              // values along an axis
#define LARGEST_MULTIPLE 4096 // beyond any tile or block
#define ROUNDEST 10           // factors of two, in a drawn size
#define NEAREST 0.01          // closer sizes are as good as equal

// Along each range, by the number of ranges.
static const size_t most_points[SIZES_MAX_AXES + 1] = {0, 12, 5, 3, 2};

// A power of two, or three times one: most tiles divide it, and so may compete there.
static int64_t round_near(double target) {
    double power = exp2(floor(log2(target))), share = target / power;
    return (int64_t)(power * (share < sqrt(1.5) ? 1 : share < sqrt(3) ? 1.5 : 2));
}

static size_t spread(const struct size_axis *axis, size_t most, int64_t *points) {
    double ratio = (double)axis->to / (double)axis->from;
    size_t gaps = (size_t)fmin((double)most - 1, ceil(log2(ratio))), count = 0;
    points[count++] = axis->from;
    for (size_t i = 1; i < gaps; i++) {
        int64_t value = round_near((double)axis->from * pow(ratio, (double)i / (double)gaps));
        value -= (value - axis->from) % axis->step;
        if (value > points[count - 1] && value < axis->to)
            points[count++] = value;
    }
    if (axis->to > axis->from)
        points[count++] = axis->to;
    return count;
}

static size_t cells_along(const struct size_grid *grid, size_t axis) {
    size_t points = grid->point_counts[axis];
    return grid->axes->items[axis].values || points == 1 ? points : points - 1;
}

void grid_create(struct size_grid *grid, const struct size_axes *axes) {
    size_t ranges = 0;
    double listed = 1;
    for (size_t i = 0; i < axes->count; i++) {
        ranges += !axes->items[i].values;
        listed *= axes->items[i].values ? (double)axes->items[i].count : 1;
    }
    size_t most = most_points[ranges];
    while (most > 2 && listed * pow((double)most, (double)ranges) > SIZES_MAX_CORNERS)
        most--;
    *grid = (struct size_grid){axes, .corner_count = 1, .cell_count = 1};
    for (size_t i = 0; i < axes->count; i++) {
        const struct size_axis *axis = &axes->items[i];
        if (axis->values)
            memcpy(grid->points[i], axis->values, axis->count * sizeof *axis->values);
        grid->point_counts[i] = axis->values ? axis->count : spread(axis, most, grid->points[i]);
        grid->corner_count *= grid->point_counts[i];
        grid->cell_count *= cells_along(grid, i);
    }
}

struct size grid_corner(const struct size_grid *grid, size_t index) {
    struct size size = {0};
    for (size_t i = grid->axes->count; i--; index /= grid->point_counts[i])
        size.values[i] = grid->points[i][index % grid->point_counts[i]];
    return size;
}

struct size_box grid_cell(const struct size_grid *grid, size_t index) {
    struct size_box cell = {0};
    for (size_t i = grid->axes->count; i--; index /= cells_along(grid, i)) {
        size_t at = index % cells_along(grid, i);
        cell.low.values[i] = grid->points[i][at];
        cell.high.values[i] = grid->points[i][at + grid->point_counts[i] - cells_along(grid, i)];
    }
    return cell;
}

static bool is_prime(int64_t number) {
    for (int64_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return number > 1;
}

// Between the two, or else `high`. Axes lie at different places, so that no two sizes are equal.
static int64_t awkward_between(int64_t low, int64_t high, int awkwardness, size_t axis) {
    double place = (awkwardness == AWKWARD_PAST_MULTIPLE ? 0.65 : 0.3) + 0.06 * (double)axis;
    double from = fmax(1, (double)low);
    int64_t value = (int64_t)(from * pow((double)high / from, place)), unit = 2;
    if (awkwardness == AWKWARD_PAST_MULTIPLE) {
        while (unit < LARGEST_MULTIPLE && 4 * unit <= value - low)
            unit *= 2;
        value = value / unit * unit + 1;
    } else {
        value -= value % awkwardness;
        while (value < high && (value <= low || !is_prime(value / awkwardness)))
            value += awkwardness;
    }
    return value > low && value < high ? value : high;
}

struct size grid_awkward(const struct size_grid *grid, const struct size_box *cell,
                         int awkwardness) {
    struct size size = cell->high;
    for (size_t i = 0; i < grid->axes->count; i++) {
        int64_t step = grid->axes->items[i].step, low = cell->low.values[i];
        if (low < size.values[i])
            size.values[i] = low % step + step * awkward_between(low / step, size.values[i] / step,
                                                                 awkwardness, i);
    }
    return size;
}

static bool is_roomy(const struct size_grid *grid, const struct size_box *cell) {
    for (size_t i = 0; i < grid->axes->count; i++) {
        const struct size_axis *axis = &grid->axes->items[i];
        if (!axis->values && cell->high.values[i] < axis->to &&
            (cell->high.values[i] - cell->low.values[i]) / axis->step < ROOM)
            return false;
    }
    return true;
}

static bool lists_the_same(const struct size_grid *grid, const struct size_box *a,
                           const struct size_box *b) {
    for (size_t i = 0; i < grid->axes->count; i++)
        if (grid->axes->items[i].values && a->low.values[i] != b->low.values[i])
            return false;
    return true;
}

struct size_box grid_roomy_cell(const struct size_grid *grid, const struct size_box *like) {
    struct size_box found = *like;
    for (size_t i = 0; i < grid->cell_count; i++) {
        struct size_box cell = grid_cell(grid, i);
        if (!lists_the_same(grid, &cell, like))
            continue;
        found = cell;
        if (is_roomy(grid, &cell))
            break;
    }
    return found;
}

struct size grid_draw(const struct size_grid *grid, const struct size_box *cell, uint64_t seed) {
    struct size size = cell->low;
    for (size_t i = 0; i < grid->axes->count; i++) {
        int64_t low = cell->low.values[i], high = cell->high.values[i];
        if (low == high)
            continue;
        uint64_t luck = scramble(seed * SIZES_MAX_AXES + i);
        double place = ldexp((double)(luck >> 11), -53);
        int64_t value =
            (int64_t)fmin((double)(high - 1), (double)low * pow((double)high / (double)low, place));
        int64_t unit = 1;
        for (uint64_t twos = seed % 2 * (1 + luck % ROUNDEST); twos && 4 * unit <= high - low;
             twos--)
            unit *= 2;
        int64_t beyond = value - value % unit - low;
        if (beyond > 0)
            size.values[i] += beyond - beyond % grid->axes->items[i].step;
    }
    return size;
}

double grid_nearness(const struct size_grid *grid, const struct size *a, const struct size *b) {
    double square = NEAREST * NEAREST;
    for (size_t i = 0; i < grid->axes->count; i++)
        if (a->values[i] != b->values[i])
            square += pow(log((double)a->values[i] / (double)b->values[i]), 2);
    return 1 / square;
}
