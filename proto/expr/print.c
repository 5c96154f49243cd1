// An expression as text again, for those who choose by size and have no request.
#include <inttypes.h>
#include <string.h>

#include "proto/expr/node.h"

// A, B and C stand for the operands, and @ for the start of a name in EXPR_C_FUNCTIONS. A missing
// form is the one to its left. The last is for an operator that takes or gives a real.
static const struct {
    const char *own, *c, *c_of_reals;
} forms[] = {
    [OP_AND] = {"(A and B)", "@if(A, B, 0)", "@real_if(@order(A, 0), B, 0)"},
    [OP_OR] = {"(A or B)", "@or(A, B)", "@real_or(A, B)"},
    [OP_IF] = {"(B if A else C)", "@if(A, B, C)", "@real_if(A, B, C)"},
    [OP_NOT] = {"(not A)", "@eq(A, 0)"},
    [OP_NEGATE] = {"(-A)", "@sub(0, A)", "(-A)"},
    [OP_INVERT] = {"(~A)", "@sub(-1, A)"},
    [OP_ABS] = {"abs(A)", "@abs(A)", "fabs(A)"},
    [OP_TO_REAL] = {"float(A)", "@real(A)"},
    [OP_TRUNCATE] = {"int(A)", "@whole(A)"},
    [OP_FLOOR] = {"floor(A)", "@whole(floor(A))"},
    [OP_CEIL] = {"ceil(A)", "@whole(ceil(A))"},
    [OP_SQRT] = {"sqrt(A)"},
    [OP_ADD] = {"(A + B)", "@add(A, B)", "@finite(A + B)"},
    [OP_SUBTRACT] = {"(A - B)", "@sub(A, B)", "@finite(A - B)"},
    [OP_MULTIPLY] = {"(A * B)", "@mul(A, B)", "@finite(A * B)"},
    [OP_DIVIDE] = {"(A / B)", "@real_div(A, B)"},
    [OP_FLOOR_DIVIDE] = {"(A // B)", "@floor_div(A, B)", "@real_floor_div(A, B)"},
    [OP_CEIL_DIVIDE] = {"ceil_div(A, B)", "@ceil_div(A, B)", "(-@real_floor_div(-A, B))"},
    [OP_MODULO] = {"(A % B)", "@mod(A, B)", "@real_mod(A, B)"},
    [OP_POWER] = {"(A ** B)", "@pow(A, B)", "@real_pow(A, B)"},
    [OP_MIN] = {"min(A, B)", "@min(A, B)", "@real_min(A, B)"},
    [OP_MAX] = {"max(A, B)", "@max(A, B)", "@real_max(A, B)"},
    [OP_SHIFT_LEFT] = {"(A << B)", "@left(A, B)"},
    [OP_SHIFT_RIGHT] = {"(A >> B)", "@right(A, B)"},
    [OP_BIT_AND] = {"(A & B)", "@bit_and(A, B)"},
    [OP_BIT_OR] = {"(A | B)", "@bit_or(A, B)"},
    [OP_BIT_XOR] = {"(A ^ B)", "@bit_xor(A, B)"},
    [OP_EQUAL] = {"(A == B)", "@eq(A, B)", "@eq(@order(A, B), 0)"},
    [OP_UNEQUAL] = {"(A != B)", "@ne(A, B)", "@ne(@order(A, B), 0)"},
    [OP_LESS] = {"(A < B)", "@lt(A, B)", "@lt(@order(A, B), 0)"},
    [OP_LESS_EQUAL] = {"(A <= B)", "@le(A, B)", "@le(@order(A, B), 0)"},
    [OP_GREATER] = {"(A > B)", "@lt(B, A)", "@lt(@order(B, A), 0)"},
    [OP_GREATER_EQUAL] = {"(A >= B)", "@le(B, A)", "@le(@order(B, A), 0)"},
};

struct printing {
    const int64_t *configuration;
    const char *prefix;
    struct buffer *text;
};

// Texts are only ever compared, so a number of their own can stand for them.
static void print_constant(const struct printing *out, enum expr_type type,
                           union expr_value value) {
    if (type == EXPR_TEXT) {
        int64_t number;
        memcpy(&number, hash_bytes(value.text, strlen(value.text)).bytes, sizeof number);
        value.integer = number & INT64_MAX;
    }
    const char *suffix = out->prefix ? "LL" : "";
    if (type == EXPR_REAL) {
        buffer_printf(out->text, out->prefix ? "(double)(" : "float(");
        expr_format(type, value, out->text);
        buffer_printf(out->text, ")");
    } else if (value.integer == INT64_MIN) {
        buffer_printf(out->text, "(-%" PRId64 "%s - 1)", INT64_MAX, suffix);
    } else {
        buffer_printf(out->text, value.integer < 0 ? "(%" PRId64 "%s)" : "%" PRId64 "%s",
                      value.integer, suffix);
    }
}

static const char *form_of(const struct node *node, bool in_c) {
    const char *own = forms[node->written].own, *c = forms[node->written].c;
    bool real = node->a->type == EXPR_REAL || node->type == EXPR_REAL;
    const char *of_reals = real ? forms[node->written].c_of_reals : NULL;
    return !in_c ? own : of_reals ? of_reals : c ? c : own;
}

// The operand that a condition picks whatever the size, or else the node itself.
static const struct node *decide(const struct printing *out, const struct node *node) {
    if (node->written < OP_AND || node->written > OP_IF)
        return node;
    const struct node *condition = decide(out, node->a);
    if (condition->ranged || condition->type != EXPR_INTEGER)
        return node;
    const char *fault = NULL;
    bool truth = node_evaluate(condition, out->configuration, &fault).integer;
    if (fault)
        return node;
    if (node->written == OP_IF)
        return decide(out, truth ? node->b : node->c);
    return truth == (node->written == OP_AND) ? decide(out, node->b) : condition;
}

static void print_node(const struct printing *out, const struct node *node) {
    const char *fault = NULL;
    node = decide(out, node);
    // A chained comparison repeats an operand, which nested ones would double and double.
    if (out->text->failed || out->text->size > ARENA_MAX_BYTES)
        return;
    union expr_value value =
        node->ranged ? node->value : node_evaluate(node, out->configuration, &fault);
    if (!node->ranged && !fault) {
        print_constant(out, node->type, value);
    } else if (!node->a && out->prefix) {
        buffer_printf(out->text, "size[%zu]", node->symbol.index);
    } else if (!node->a) {
        buffer_printf(out->text, "%s", node->symbol.name);
    } else {
        const struct node *operands[] = {node->a, node->b, node->c};
        for (const char *at = form_of(node, out->prefix); *at; at++)
            if (*at >= 'A' && *at <= 'C')
                print_node(out, operands[*at - 'A']);
            else if (*at == '@')
                buffer_printf(out->text, "%s_op_", out->prefix);
            else
                buffer_append(out->text, at, 1);
    }
}

void expr_print(const struct expr *expr, const int64_t *configuration, const char *prefix,
                struct buffer *text) {
    print_node(&(struct printing){configuration, prefix, text}, expr->root);
}
