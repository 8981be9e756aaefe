/* Tutti's rules file, as docs/tuning.md describes it. */
#pragma once

#include "select/link.h"
#include "select/rules.h"

#define RULES_HEADING "tutti-rules"
enum { RULES_FORMAT = 1 };

/* Adds the file's rules to the book, and sets the link if it names one. An error names the file,
 * the line and the cause. */
bool rules_file_read(const char *name, rulebook *book, link_model *link, error_text *why);

typedef struct {
    char text[256];
} conditions_text;

/* Such as "ranks=8 bytes>=1k bytes<64k". */
conditions_text conditions_format(const rule *r);

bool link_is_automatic(const link_model *link);
