/* A file that the job leaves. The first rank opens it at the start, and any may have to fill it. */
#pragma once

#include "base/text.h"

#include <limits.h>

typedef struct {
    char name[PATH_MAX]; /* empty if there is no such file */
    bool is_plain;       /* it can be written again and again, unlike a pipe */
    int descriptor;      /* 0 until this rank has opened it */
    size_t left_bytes;   /* as this rank last left it */
} output_file;

/* In the pattern, %j is the job's number, and %% a percent sign. */
bool output_open(output_file *f, const char *pattern, const char *content, error_text *why);
/* Collective over the world. */
void output_share(output_file *f);
/* Waits for other ranks that write it. Returns a descriptor at its start, or -1. */
int output_take(output_file *f);
/* Cuts off what is left of the earlier content. */
void output_release(output_file *f);
/* A kill at any moment leaves the old text or the new one, with blanks after it. */
bool output_replace(output_file *f, const char *text);
/* Whether another rank has written it since this one did. */
bool output_was_taken_over(const output_file *f);
/* False if writing has failed after all. */
bool output_close(output_file *f);
