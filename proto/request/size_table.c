#include "proto/request/size_table.h"

#include <inttypes.h>
#include <string.h>

#include "proto/expr/spelling.h"
#include "proto/request/parse.h"

// The sizes stand where a request has its parameters.
static bool name_sizes(struct parser *parser, const struct field *field,
                       const struct size_axes *axes) {
    struct expr_scope *scope = &parser->rules->scope;
    struct parameter *parameters = parser_calloc(parser, SIZES_MAX_AXES, sizeof *parameters);
    scope->symbols = parser_calloc(parser, SIZES_MAX_AXES, sizeof *scope->symbols);
    if (!parameters || !scope->symbols)
        return false;
    parser->request->parameters = parameters;
    for (size_t i = 0; i < axes->count; i++) {
        const char *name = parameters[i].name = (char *)axes->items[i].name;
        if (!spelling_is_identifier(name))
            return field_failure(parser, field, "a name is letters, digits and _");
        scope->symbols[scope->count++] =
            (struct expr_symbol){name, .parameter = &parameters[i], .index = i, .ranged = true};
    }
    return true;
}

// A request may shorten or leave out what a table spells out, since simpler readers rely on it.
static bool check_spelt_out(struct parser *parser, const struct field *step) {
    struct field block = field_member(step, "block"), grid = field_member(step, "grid");
    struct field cluster = field_member(step, "cluster");
    struct field shared = field_member(step, "shared"), repeat = field_member(step, "repeat");
    const struct field *triples[] = {&block, &grid, cluster.json ? &cluster : &grid};
    for (size_t i = 0; i < 3; i++)
        if (json_array_size(triples[i]->json) != 3)
            return field_mismatch(parser, triples[i], "a list of three");
    return field_require(parser, &shared, "0") && field_require(parser, &repeat, "1");
}

static bool check_axes(struct parser *parser, const struct field *axes) {
    const char *name;
    json_t *json;
    json_object_foreach ((json_t *)axes->json, name, json) {
        struct field axis = field_member(axes, name);
        if (!json_is_array(json) && json_unpack(json, "{sI sI sI}", "from", &(json_int_t){0}, "to",
                                                &(json_int_t){0}, "step", &(json_int_t){0}) != 0)
            return field_mismatch(parser, &axis, "a list, or the integers from, to and step");
    }
    return true;
}

static bool parse_step(struct parser *parser, const struct field *field, struct winner_step *step) {
    struct field repeat = field_member(field, "repeat"), symbol = field_member(field, "symbol");
    struct field image = field_member(field, "image");
    struct field offset = field_item(&image, 0), size = field_item(&image, 1);
    struct field cooperative = field_member(field, "cooperative");
    step->symbol = json_string_value(symbol.json);
    return field_object(parser, field, NULL) && check_spelt_out(parser, field) &&
           parse_launch_rule(parser, field, &step->launch) &&
           field_expr(parser, &repeat, EXPR_FOR_INTEGER, &step->launch.repeat) &&
           field_flag(parser, &cooperative, &step->cooperative) &&
           field_integer(parser, &offset, 0, UINT32_MAX, &step->image.offset) &&
           field_integer(parser, &size, 1, UINT32_MAX, &step->image.size);
}

static bool parse_winner(struct parser *parser, const struct field *field,
                         struct size_winner *winner) {
    struct field parameters = field_member(field, "parameters"), when = field_member(field, "when");
    struct field carveout = field_member(field, "carveout"), steps = field_member(field, "steps");
    int64_t percent = CARVEOUT_DEFAULT;
    winner->parameters = (json_t *)parameters.json;
    winner->step_count = json_array_size(steps.json);
    if (!json_is_object(parameters.json))
        return field_mismatch(parser, &parameters, "an object");
    if (!winner->step_count)
        return field_mismatch(parser, &steps, "a list of one or more launches");
    if (!field_integer(parser, &carveout, CARVEOUT_DEFAULT, 100, &percent) ||
        !field_expr(parser, &when, EXPR_FOR_TRUTH, &winner->when) ||
        !field_limit(parser, &steps, REQUEST_MAX_STEPS) ||
        !(winner->steps = parser_calloc(parser, winner->step_count, sizeof *winner->steps)))
        return false;
    winner->carveout = (int)percent;
    for (size_t i = 0; i < winner->step_count; i++) {
        struct field step = field_item(&steps, i);
        if (!parse_step(parser, &step, &winner->steps[i]))
            return false;
    }
    return true;
}

static bool parse_position(struct parser *parser, const struct field *field,
                           const struct size_table *table, size_t *position) {
    int64_t value = 0;
    bool ok = field_integer(parser, field, 0, (int64_t)table->winner_count - 1, &value);
    *position = (size_t)value;
    return ok;
}

static bool parse_size_range(struct parser *parser, const struct field *field,
                             const struct size_table *table, struct size_range *range) {
    struct field sizes = field_member(field, "sizes"), winners = field_member(field, "winners");
    for (size_t i = 0; i < table->axes.count; i++) {
        struct field ends = field_member(&sizes, table->axes.items[i].name);
        struct field low = field_item(&ends, 0), high = field_item(&ends, 1);
        if (json_array_size(ends.json) != 2)
            return field_mismatch(parser, &ends, "its least and its greatest value");
        if (!field_integer(parser, &low, INT64_MIN + 1, INT64_MAX, &range->box.low.values[i]) ||
            !field_integer(parser, &high, INT64_MIN + 1, INT64_MAX, &range->box.high.values[i]))
            return false;
    }
    if (!field_limit(parser, &winners, SIZE_TABLE_MAX_CHOICES))
        return false;
    range->winner_count = json_array_size(winners.json);
    struct field limits = field_member(field, "most_blocks");
    for (size_t i = 0; i < range->winner_count; i++) {
        struct field item = field_item(&winners, i), limit = field_item(&limits, i);
        if (!parse_position(parser, &item, table, &range->winners[i]) ||
            !field_integer(parser, &limit, 0, INT32_MAX, &range->most_blocks[i]))
            return false;
    }
    return !limits.json || json_array_size(limits.json) == range->winner_count ||
           field_failure(parser, &limits, "it needs a number for each of the range's winners");
}

static bool parse_table(struct parser *parser, const struct field *root, struct size_table *table) {
    struct field axes = field_member(root, "axes"), winners = field_member(root, "winners");
    struct field ranges = field_member(root, "ranges"), single = field_member(root, "single");
    struct field best = field_member(&single, "winner");
    table->winner_count = json_array_size(winners.json);
    table->range_count = json_array_size(ranges.json);
    if (!table->winner_count)
        return field_mismatch(parser, &winners, "a list of one or more winners");
    if (!field_limit(parser, &winners, SIZE_TABLE_MAX_WINNERS) ||
        !field_limit(parser, &ranges, SIZE_TABLE_MAX_RANGES) || !check_axes(parser, &axes) ||
        !parse_axes(parser, &axes, &table->axes) || !name_sizes(parser, &axes, &table->axes) ||
        !(table->winners = parser_calloc(parser, table->winner_count, sizeof *table->winners)) ||
        !(table->ranges = parser_calloc(parser, table->range_count + 1, sizeof *table->ranges)))
        return false;
    for (size_t i = 0; i < table->winner_count; i++) {
        struct field item = field_item(&winners, i);
        if (!parse_winner(parser, &item, &table->winners[i]))
            return false;
        if (table->winners[i].step_count != table->winners->step_count)
            return field_failure(parser, &item, "all winners must have as many steps");
    }
    for (size_t i = 0; i < table->range_count; i++) {
        struct field item = field_item(&ranges, i);
        if (!parse_size_range(parser, &item, table, &table->ranges[i]))
            return false;
    }
    return parse_position(parser, &best, table, &table->single);
}

bool size_table_parse(struct size_table *table, json_t *json, struct error *error) {
    struct request request = {0};
    struct request_rules rules = {0};
    *table = (struct size_table){.json = json_incref(json)};
    return parse_table(&(struct parser){&request, &rules, &table->arena, error},
                       &(struct field){json, "sizes"}, table);
}

void size_table_clear(struct size_table *table) {
    arena_clear(&table->arena);
    json_decref(table->json);
    *table = (struct size_table){0};
}

static bool refuse_value(const struct size_axis *axis, int64_t value, struct error *error) {
    error_set(error, ERROR_INPUT, "%s=%" PRId64 " is not among the tuned sizes: ", axis->name,
              value);
    for (size_t i = 0; i < axis->count; i++)
        error_append(error, "%s%" PRId64, i ? ", " : "", axis->values[i]);
    if (!axis->values)
        error_append(error, "%" PRId64 " to %" PRId64, axis->from, axis->to);
    if (axis->step > 1)
        error_append(error, " in steps of %" PRId64, axis->step);
    return false;
}

bool size_from_names(const struct size_axes *axes, const struct named_size *values, size_t count,
                     struct size *size, struct error *error) {
    unsigned given = 0;
    *size = size_largest(axes);
    for (size_t i = 0; i < count; i++) {
        size_t at = 0;
        while (at < axes->count && strcmp(axes->items[at].name, values[i].name) != 0)
            at++;
        if (at == axes->count)
            return failure(error, ERROR_INPUT, "the problem has no range or list named %.100s",
                           values[i].name);
        if (!size_axis_has(&axes->items[at], values[i].value))
            return refuse_value(&axes->items[at], values[i].value, error);
        size->values[at] = values[i].value;
        given |= 1U << at;
    }
    for (size_t i = 0; count && i < axes->count; i++)
        if (!(given >> i & 1))
            return failure(error, ERROR_INPUT, "%s has a range too, and needs a value",
                           axes->items[i].name);
    return true;
}

bool size_winner_allows(const struct size_winner *winner, const struct size *size) {
    union expr_value value;
    struct error ignored;
    return !winner->when ||
           (expr_evaluate(winner->when, size->values, &value, &ignored) && value.integer);
}

bool size_winner_launches(const struct size_winner *winner, const struct size *size,
                          struct launch launches[REQUEST_MAX_STEPS]) {
    struct error ignored;
    if (!size_winner_allows(winner, size))
        return false;
    for (size_t i = 0; i < winner->step_count; i++)
        if (launch_rule_evaluate(&winner->steps[i].launch, size->values, &launches[i], &ignored) ||
            !launch_is_possible(&launches[i], &ignored))
            return false;
    return true;
}

void size_range_format_where(const struct size_table *table, const struct size_range *range,
                             size_t place, struct buffer *text) {
    const struct expr *when = table->winners[range->winners[place]].when;
    if (range->most_blocks[place])
        buffer_printf(text, "up to %" PRId64 " blocks%s", range->most_blocks[place],
                      when ? ", and " : "");
    if (when)
        buffer_printf(text, "%s", when->text);
}

bool size_table_choose(const struct size_table *table, const struct size *size,
                       struct size_choice *choice, struct error *error) {
    for (size_t r = 0; r < table->range_count; r++) {
        const struct size_range *range = choice->range = &table->ranges[r];
        for (size_t i = 0; i < range->winner_count && size_box_holds(&range->box, size); i++) {
            choice->winner = &table->winners[range->winners[i]];
            if (size_winner_launches(choice->winner, size, choice->launches) &&
                (!range->most_blocks[i] ||
                 launch_blocks(choice->launches) <= range->most_blocks[i]))
                return true;
        }
    }
    struct buffer text = {0};
    size_format(&table->axes, size, &text);
    error_set(error, ERROR_INPUT, "no winner's constraints and launch allow %s",
              buffer_text(&text));
    buffer_clear(&text);
    return false;
}
