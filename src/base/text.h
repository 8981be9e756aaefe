/* Messages, and sizes as people write them. */
#pragma once

#include "base/basics.h"

/* Writes "tutti: ...\n" to standard error in one piece, so that ranks do not interleave. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* Why input was refused, for the caller to print with its own context. */
typedef struct {
    char text[512];
} error_text;

/* Sets or extends the text. Both return false, for `return set_error(why, ...)`. */
__attribute__((format(printf, 2, 3))) bool set_error(error_text *why, const char *format, ...);
__attribute__((format(printf, 2, 3))) bool append_error(error_text *why, const char *format, ...);

/* Reads 65536, 64k, 64K, 64KB or 64KiB, and likewise M, G and T. All are powers of 1024. */
bool parse_bytes(const char *text, size_t *bytes);

typedef struct {
    char text[24];
} bytes_text;

/* The shortest exact form that parse_bytes reads back: 8, 64k, 1M. */
bytes_text format_bytes(size_t bytes);
