/* From addresses in binaries to functions, files and lines, by the binaries' debug information. */
#pragma once

#include "diagnostics/ledger.h"

/* Fills in each site as far as its binary allows, which may be not at all. */
void find_source_lines(ledger *l);
