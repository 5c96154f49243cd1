#include "client/tunectl/spelling.h"

#include <string.h>

#define LONGEST 32

// Insertions, deletions, replacements and swaps of neighbours.
static size_t edit_distance(const char *a, size_t rows, const char *b, size_t columns) {
    size_t cost[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = !i || !j ? i + j : cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]);
            if (i && cost[i - 1][j] + 1 < best)
                best = cost[i - 1][j] + 1;
            if (j && cost[i][j - 1] + 1 < best)
                best = cost[i][j - 1] + 1;
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] &&
                cost[i - 2][j - 2] + 1 < best)
                best = cost[i - 2][j - 2] + 1;
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

void spelling_consider(struct spelling *spelling, const char *known) {
    const char *a = spelling->word + strspn(spelling->word, "-"), *b = known + strspn(known, "-");
    size_t rows = strlen(a), columns = strlen(b);
    if (rows < 2 || rows > LONGEST || columns > LONGEST)
        return;
    size_t distance =
        rows >= 3 && strncmp(a, b, rows) == 0 ? 1 : edit_distance(a, rows, b, columns);
    if (distance <= 1 + rows / 6 && (!spelling->nearest || distance < spelling->distance)) {
        spelling->nearest = known;
        spelling->distance = distance;
    }
}
