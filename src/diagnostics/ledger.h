/* Counts calls by what they were, how they ran, and where in the program they were made. */
#pragma once

#include "select/select.h"

/* A place in the program. Until it has a line, `file` is a binary and `offset` an address in it. */
typedef struct {
    char file[384], function[96]; /* may be empty */
    uint64_t offset, line;
} call_site;

enum { COMMUNICATOR_BYTES = 96 };

/* Keys are compared as bytes, so they are cleared before they are filled. */
typedef struct {
    collective collective;
    form form;
    path path;
    unsigned size_class;
    char algorithm[32], reason[96]; /* may be empty */
    char communicator[COMMUNICATOR_BYTES];
    call_site site;
} ledger_key;

typedef struct {
    uint64_t calls, bytes;
    uint64_t block_bytes; /* of a rank's block, or of the mean block */
    uint64_t fast_calls;  /* those that had been resolved before */
    double seconds;
    double waiting;      /* those of the seconds in which some rank had not arrived */
    double host_seconds; /* by --compare, what the host takes to move the data of these calls */
} ledger_sums;

/* Plain data, so that ranks can send it to each other. */
typedef struct {
    ledger_key key;
    ledger_sums sums;
} ledger_row;

/* All zeros is an empty ledger. */
typedef struct {
    ledger_row *rows;
    size_t count, room;
} ledger;

/* Class 0 is for empty blocks, and class c for those from 2^(c-1) bytes to below 2^c. */
static inline unsigned size_class_of(size_t block_bytes)
{
    return bit_width(block_bytes);
}

static inline size_t least_of_class(unsigned size_class)
{
    return size_class ? (size_t)1 << (size_class - 1) : 0;
}

static inline double seconds_moving(const ledger_sums *s)
{
    return s->seconds > s->waiting ? s->seconds - s->waiting : 0;
}

/* What a grouping tells apart, beside the collective and the form. */
typedef enum { BY_PATH = 1, BY_SIZE = 2, BY_SITE = 4, BY_ALL = 7 } ledger_grouping;

/* False without memory. */
bool ledger_append(ledger *l, const ledger_row *rows, size_t count);
/* Forgets the other parts of the keys, sums the rows that are then alike, and sorts them. */
void ledger_group(ledger *l, ledger_grouping kept);
void ledger_put_costliest_first(ledger *l);
/* Of the rows of one form, or with FORMS of all. */
ledger_sums ledger_total(const ledger *l, form shape);
void ledger_free(ledger *l);
