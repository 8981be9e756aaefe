/* In place of a long block, a sender may publish where the block lies. The receiver fetches one
 * part and the sender writes the other, so that both cores work. If either cannot, the offer fails,
 * and the sender sends the block after all. */
#pragma once

#include "shm/single_copy.h"

typedef struct {
    location from;
    location to;       /* the receiver's, once it has accepted */
    size_t pushed;     /* the first so many bytes are the sender's to copy */
    atomic_uint state; /* each side releases its bits after its work, and acquires the other's */
} offer;
_Static_assert(sizeof(offer) <= SLOT_BYTES, "a single offer travels with its flag");

typedef enum { OFFER_OPEN, OFFER_DONE, OFFER_FAILED } offer_outcome;

/* The sender's side. Serving does its part when it can. */
void offer_make(offer *o, const flow *f, const char *from, size_t bytes);
offer_outcome offer_serve(offer *o, const flow *f, const channel_call *k, int receiver);
/* Makes it fail, unless the receiver has answered. */
void offer_withdraw(offer *o);

/* The receiver's side, in this order. `to` is NULL if its place is not packed. It refuses an offer
 * that does not suit that place. */
bool offer_suits(const offer *o, const flow *f, const char *to);
void offer_accept(offer *o, const flow *f, char *to);
void offer_fetch(offer *o, const flow *f, int sender, size_t bytes);
/* With `takes_over`, it also does the sender's part, unless that has begun. */
offer_outcome offer_await(offer *o, const flow *f, int sender, bool takes_over);
/* In place of the first two: it fetches the whole block by way of `room`, which begins a page and
 * holds a page more than LARGEST_MESSAGE. */
void offer_fetch_through(offer *o, const flow *f, int sender, range place, char *room);
/* Or else: it wants nothing of the block. */
void offer_decline(offer *o);
