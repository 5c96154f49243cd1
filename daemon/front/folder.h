// Folders that the daemon makes for itself.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "proto/error.h"

// Makes the missing folders above the last '/' of an absolute path, with exactly this mode.
bool folder_make_parents(const char *path, mode_t mode, struct error *error);
// The part of an absolute path before its last name, which the caller frees.
char *folder_of(const char *path);
