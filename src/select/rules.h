/* Preferences that hold under conditions, from a rules file or from Open MPI's settings. */
#pragma once

#include "select/preference.h"

typedef enum {
    SOURCE_DEFAULT,
    SOURCE_REPRODUCIBLE,
    SOURCE_HINT,    /* the communicator's info key */
    SOURCE_SETTING, /* TUTTI_<COLLECTIVE> */
    SOURCE_RULES,
    SOURCE_TUNED_VARIABLE,
    SOURCE_TUNED_FILE,
    SOURCE_PORTALS_VARIABLE,
} source;

typedef struct {
    size_t from, below; /* SIZE_MAX: no end */
} bounds;

typedef enum { BY_RANKS, BY_NODES, BY_BYTES, QUANTITIES } quantity;

typedef struct {
    bounds bounds[QUANTITIES]; /* bytes are counted as the source counts them */
    form form;                 /* FORMS: any */
    bool one_rank_per_node;
    source source;
    unsigned line;         /* or 0 */
    preference preference; /* PREFERENCE_NONE passes over the rest of this source's rules */
} rule;

/* In the order in which they are tried. */
typedef struct {
    rule *rules;
    size_t count, room;
} rule_list;

/* All zeros is an empty book. */
typedef struct {
    rule_list lists[COLLECTIVES];
    size_t fragment; /* for device methods that name none, or 0 */
} rulebook;

/* Calls look through a collective's rules one by one. */
enum { MOST_RULES = 4096 };

rule unconditional_rule(source from, unsigned line);
bool rulebook_add(rulebook *book, collective which, const rule *r, error_text *why);
void rulebook_free(rulebook *book);

/* False where only pairs of ranks know the sizes, and for the barrier. */
bool has_agreed_size(collective which);
/* One rank's block, or the mean one: the size as rules, `tutti bench` and `explain` count it. */
size_t block_bytes(const problem *x);
/* The reverse, for equal blocks. */
size_t problem_bytes(collective which, size_t block, int ranks);

/* Whether all conditions but that on bytes hold. None do between groups, which see different
 * sizes. */
bool rule_covers(const rule *r, const problem *x, form shape);
bool rule_matches(const rule *r, const problem *x, form shape);
