#include "core/search/model.h"

#include "core/alloc.h"

struct model *model_create(const struct covariance *covariance) {
    struct model *model = must_calloc(1, sizeof *model);
    model->covariance = covariance;
    return model;
}

float model_project(const struct model *model, const struct site *site, float *projection) {
    float between[MODEL_MAX_SITES];
    for (size_t i = 0; i < model->count; i++)
        between[i] = covariance_between(model->covariance, site, &model->sites[i]);
    for (size_t i = 0; i < model->count; i++)
        projection[i] = dot(model->inverse[i], between, i + 1);
    return covariance_between(model->covariance, site, site) -
           dot(projection, projection, model->count);
}

static void add_scaled(float *sums, const float *terms, float factor, size_t count) {
    size_t i = 0;
    for (lanes x, y; i + 4 <= count; i += 4) {
        memcpy(&x, sums + i, sizeof x), memcpy(&y, terms + i, sizeof y);
        x += y * factor;
        memcpy(sums + i, &x, sizeof x);
    }
    for (; i < count; i++)
        sums[i] += terms[i] * factor;
}

void model_solve(const struct model *model, const float *whitened, float *solution) {
    memset(solution, 0, model->count * sizeof *solution);
    for (size_t i = 0; i < model->count; i++)
        add_scaled(solution, model->inverse[i], whitened[i], i + 1);
}

void model_add(struct model *model, const struct site *site) {
    float variance = model_project(model, site, model->last);
    model->last_scale = 1 / sqrtf(fmaxf(variance, 0) + COVARIANCE_NOISE);

    float *row = model->inverse[model->count];
    model_solve(model, model->last, row);
    for (size_t i = 0; i < model->count; i++)
        row[i] *= -model->last_scale;
    row[model->count] = model->last_scale;
    model->sites[model->count++] = *site;
}

float model_extend(const struct model *model, const struct site *site, float *projection) {
    size_t newest = model->count - 1;
    float between = covariance_between(model->covariance, site, &model->sites[newest]);
    projection[newest] = (between - dot(model->last, projection, newest)) * model->last_scale;
    return projection[newest];
}

float model_whiten(const struct model *model, float *values, float *whitened) {
    size_t known = 0;
    for (size_t i = 0; i < model->count; i++) {
        float earlier = dot(model->inverse[i], values, i), diagonal = model->inverse[i][i];
        if (isnan(values[i]))
            values[i] = -earlier / diagonal;
        else
            known++;
        whitened[i] = earlier + diagonal * values[i];
    }
    return known ? sqrtf(dot(whitened, whitened, model->count) / (float)known) : 0;
}
