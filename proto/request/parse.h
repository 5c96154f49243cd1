// The sections of a request, in the order in which they are read. Each takes the whole request.
#pragma once

#include "proto/request/field.h"

// `problem`, `parameters`, and the names that `kernel.images` adds.
bool parse_names(struct parser *parser, const struct field *root);
bool parse_baseline(struct parser *parser, const struct field *root);
bool parse_constraints(struct parser *parser, const struct field *root);
bool parse_kernel(struct parser *parser, const struct field *root);
bool parse_launch(struct parser *parser, const struct field *root);
bool parse_arguments(struct parser *parser, const struct field *root);
bool parse_verify(struct parser *parser, const struct field *root);

// What the sections share.
bool parse_element(struct parser *parser, const struct field *owner, struct element *element);
bool parse_buffer(struct parser *parser, const struct field *field, char *name, bool symbol);
// The buffer of this name, or NULL with the field blamed.
struct request_buffer *parser_find_buffer(struct parser *parser, const struct field *field);
// The text that a value of a text parameter stands for. NULL on failure.
char *parse_label(struct parser *parser, const struct field *field, bool real);
