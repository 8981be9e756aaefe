/* Whoever turns off the host's single copy has a reason that holds for Tutti's too: a kernel that
 * warns of it, a filter that kills for it, or memory that it cannot reach. */
#pragma once

/* Why this rank must not try it, or NULL. */
const char *single_copy_objection(void);
