// tests/workloads. Macros and template arguments change no result there, and so are ignored.
#include <math.h>

#include "tests/fake-cuda/twins.h"

struct unary {
    float *y;
    const float *x;
    int n;
};

static double saxpy(const struct launch *launch) {
    const struct {
        float *y;
        const float *x;
        float a;
        int n;
    } *a = launch->arguments;
    int n = covered(launch, 0, a->n);
    if (REACH(a->y, n) && REACH(a->x, n))
        for (int i = 0; i < n; i++)
            a->y[i] += a->a * a->x[i];
    return typical_ns(launch, n);
}

// Halving a block whose size is no power of two loses some threads' sums.
static double reduce(const struct launch *launch) {
    const struct {
        uint64_t *total;
        const uint32_t *x;
        int n;
    } *a = launch->arguments;
    int block = (int)launch->block[0];
    if (!REACH(a->total, 1) || !REACH(a->x, a->n))
        return 0;
    for (int64_t b = 0; b < launch->grid[0]; b++) {
        uint32_t partial[MAX_BLOCK_THREADS] = {0};
        for (int64_t k = 0; k < 4 * block && b * 4 * block + k < a->n; k++)
            partial[k % block] += a->x[b * 4 * block + k];
        for (int half = block / 2; half > 0; half /= 2)
            for (int t = 0; t < half; t++)
                partial[t] += partial[t + half];
        *a->total += partial[0];
    }
    return typical_ns(launch, a->n);
}

// Six times as slow once shared memory leaves too little L1 for the table.
static double gather(const struct launch *launch) {
    const struct unary *a = launch->arguments;
    int n = covered(launch, 0, a->n);
    if (!REACH(a->y, n) || !REACH(a->x, 32768))
        return 0;
    for (int i = 0; i < n; i++) {
        float staged[24];
        uint32_t hash = i * 2654435761U;
        for (int k = 0; k < 24; k++) {
            hash = hash * 1664525U + 1013904223U;
            staged[k] = a->x[hash >> 17];
        }
        a->y[i] = 0;
        for (int k = 0; k < 24; k++)
            a->y[i] += staged[(k + i / 32) % 24] * (float)(k + 1);
    }
    struct occupancy occupancy = launch_occupancy(launch);
    return typical_ns(launch, n) * (occupancy.split_kb > 100 ? 6 : 1) *
           (1 + 0.1 / occupancy.fraction);
}

static double stencil(const struct launch *launch) {
    const struct {
        float *out;
        const float *in;
        int width, height;
    } *a = launch->arguments;
    int64_t w = a->width, count = w * a->height;
    int columns = covered(launch, 0, a->width), rows = covered(launch, 1, a->height);
    if (!REACH(a->out, count) || !REACH(a->in, count))
        return 0;
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++) {
            const float *in = a->in + y * w + x;
            bool edge = x == 0 || y == 0 || x == w - 1 || y == a->height - 1;
            a->out[y * w + x] = edge ? *in : 0.2F * (*in + in[-1] + in[1] + in[-w] + in[w]);
        }
    return typical_ns(launch, (double)count) * (1 + 0.1 * fabs(log2(launch->block[0] / 32.0)));
}

static double histogram(const struct launch *launch) {
    const struct {
        uint32_t *bins;
        const uint32_t *x;
        int n, copies;
    } *a = launch->arguments;
    if (REACH(a->bins, 4096) && REACH(a->x, a->n))
        for (int i = 0; i < a->n; i++)
            a->bins[a->x[i] % 4096]++;
    return typical_ns(launch, a->n) * (1 + 1.0 / a->copies + 100.0 / launch->grid[0]);
}

static double drain(const struct launch *launch) {
    const struct {
        float *y;
        const float *x;
        uint32_t *next;
        int n;
    } *a = launch->arguments;
    if (!REACH(a->next, 1) || !REACH(a->y, a->n) || !REACH(a->x, a->n))
        return 0;
    uint32_t first = *a->next, n = a->n, draw = 4 * launch->block[0];
    for (uint32_t i = first; i < n; i++)
        a->y[i] = sqrtf(a->x[i]) + 1;
    *a->next += ((first < n ? (n - first + draw - 1) / draw : 0) + launch->grid[0]) * draw;
    return first < n ? typical_ns(launch, n) * (1 + 100.0 / launch->grid[0]) : 2000;
}

static double faulty(const struct launch *launch) {
    const struct unary *a = launch->arguments;
    unsigned block = launch->block[0];
    int n = covered(launch, 0, block == 224 ? a->n / 2 : a->n);
    if (block == 96)
        fake.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    if (!REACH(a->y, a->n + (block == 288)) || !REACH(a->x, n))
        return 0;
    for (int i = 0; i < n; i++)
        a->y[i] = block == 352 && i == a->n - 1 ? -1 : 2 * a->x[i];
    if (block == 288)
        a->y[a->n] = 1;
    return block == 160 ? 20e9 : typical_ns(launch, n);
}

static uint32_t rotate(uint32_t value, int by) {
    return value >> by | value << (32 - by);
}

static double mix(const struct launch *launch) {
    const struct {
        uint32_t *out, seed;
        int n;
    } *args = launch->arguments;
    int n = covered(launch, 0, args->n);
    if (!REACH(args->out, n))
        return 0;
    for (int i = 0; i < n; i++) {
        uint32_t a = args->seed, b = i, c = 0x9e3779b9U, d = ~i;
        for (int round = 0; round < 56; round++) {
            a += b + round, d = rotate(d ^ a, 16), c += d, b = rotate(b ^ c, 12);
            a += b + args->seed, d = rotate(d ^ a, 8), c += d, b = rotate(b ^ c, 7);
        }
        args->out[i] = a ^ b ^ c ^ d;
    }
    return typical_ns(launch, n);
}

static double matmul(const struct launch *launch) {
    const struct {
        float *c;
        const float *a, *b;
        int n;
    } *m = launch->arguments;
    int64_t n = m->n;
    if (REACH(m->c, n * n) && REACH(m->a, n * n) && REACH(m->b, n * n))
        for (int64_t i = 0; i < n * n; i++) {
            float sum = 0;
            for (int64_t k = 0; k < n; k++)
                sum += m->a[i / n * n + k] * m->b[k * n + i % n];
            m->c[i] = sum;
        }
    return typical_ns(launch, (double)(n * n));
}

static double blur(const struct launch *launch) {
    const struct unary *a = launch->arguments;
    const float *weights = module_variable(launch, "weights", 81 * sizeof *weights);
    int64_t n = a->n;
    if (weights && REACH(a->y, n * n) && REACH(a->x, (n + 8) * (n + 8)))
        for (int64_t i = 0; i < n * n; i++) {
            const float *corner = a->x + i / n * (n + 8) + i % n;
            float sum = 0;
            for (int k = 0; k < 81; k++)
                sum += weights[k] * corner[k / 9 * (n + 8) + k % 9];
            a->y[i] = sum;
        }
    return typical_ns(launch, (double)(n * n));
}

static double deposit(const struct launch *launch) {
    const struct {
        double *current;
        const double *charge;
        int n;
    } *a = launch->arguments;
    int n = covered(launch, 0, a->n) & ~1;
    if (REACH(a->current, n) && REACH(a->charge, n))
        for (int i = 0; i < n; i++)
            a->current[i] = 6 * a->charge[i ^ 1];
    return typical_ns(launch, n);
}

const struct twin workload_twins[] = {
    {"saxpy", saxpy},   {"reduce", reduce},       {"gather", gather},   {"stencil", stencil},
    {"drain", drain},   {"histogram", histogram}, {"faulty", faulty},   {"mix", mix},
    {"matmul", matmul}, {"blur", blur},           {"deposit", deposit}, {0},
};
