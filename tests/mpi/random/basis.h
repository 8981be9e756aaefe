/* The items that a trial moves or reduces: MPI's predefined types, their values and operations. */
#pragma once

#include "random/dice.h"
#include "support/job.h"

typedef enum { SIGNED, UNSIGNED, TRUTH, REAL, QUAD } scalar;

typedef struct {
    scalar kind;
    size_t offset, size; /* size 0: there is no such field */
} field;

typedef enum {
    SUM,
    PROD,
    MIN,
    MAX,
    LAND,
    LOR,
    LXOR,
    BAND,
    BOR,
    BXOR,
    MINLOC,
    MAXLOC,
    USER_COMMUTING, /* This and the next are a user's reductions, on user_basis. */
    USER_ORDERED,
    REDUCTIONS
} reduction;

typedef struct {
    const char *name;
    MPI_Datatype type;
    unsigned reductions; /* a bit for each predefined one that applies */
    size_t extent;
    field fields[2];
} basis;

extern const basis bases[], user_basis;
extern const int basis_count;
extern const char *const reduction_names[REDUCTIONS];

MPI_Op predefined_op(reduction op);

/* Each field's value, which is whole or real. */
typedef struct {
    struct {
        uint64_t whole;
        double real;
    } fields[2];
} item;

/* Reals are chosen so that sums and products are exact, in any order. */
item draw_item(const basis *b, dice *d);
item combine_items(const basis *b, reduction op, item left, item right);
uint32_t combine_as_user(reduction op, uint32_t left, uint32_t right);

/* These three touch the fields alone, and no padding around them. */
void store_item(const basis *b, char *at, const item *value);
bool item_is(const basis *b, const char *at, const item *value);
void blank_item(const basis *b, char *at);
