/* Random datatypes, each with a map of where its items lie that owes nothing to MPI. */
#pragma once

#include "random/basis.h"

typedef enum {
    PLAIN,
    CONTIGUOUS,
    VECTOR,
    BACKWARD_VECTOR,
    RESIZED,
    INDEXED,  /* gaps, blocks out of order, and a negative lower bound */
    STRUCT,   /* the same, with members of different types */
    PERMUTED, /* size equals extent, but the items are out of order */
    EMPTY,
    SHAPES
} shape;

extern const char *const shape_names[SHAPES];

typedef struct {
    shape shape;
    MPI_Datatype type;
    int items;                   /* in one element */
    ptrdiff_t *places;           /* of each, in bytes from the element's address */
    ptrdiff_t extent, low, high; /* all items lie between low and high */
} view;

/* The number of items in an element divides `grain`. */
view make_view(const basis *b, shape wanted, int grain, dice *d);
void free_view(view *v);
