/* Reads a small text file, however an editor has saved it. */
#pragma once

#include "base/text.h"

#define LARGEST_TEXT_FILE MiB

/* The text, in lower case, with '\n' between lines, plain spaces and no byte-order marks. It is
 * taken as UTF-8, unless its mark says UTF-16. The caller frees it. NULL if it is refused; the
 * error names the file. */
char *read_text_file(const char *name, error_text *why);

/* Puts "NAME:LINE: " before an error's text; line 0 is left out. Returns false. */
bool locate_error(error_text *why, const char *name, unsigned line);
