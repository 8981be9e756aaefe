/* The engine on Portals 4: one matching interface, with a match entry for each window. */
#pragma once

#include "exec/offload/devices/network/engine.h"

#include <portals4.h>

struct engine {
    bool has_library, has_index;
    ptl_handle_ni_t interface;
    ptl_handle_eq_t events; /* only failures matter */
    ptl_uid_t user;
    void *alarm_bytes;
    ptl_handle_me_t alarms, overflow;
    ptl_handle_md_t alarm_source;
    char alarm;
    int process;
    bool adds_by_message; /* to itself, in place of a triggered increment */
};

/* Addresses are exchanged before an index may be allocated, so all ranks ask for this one. Other
 * libraries tend to take the lowest. */
enum { PORTAL_INDEX = 63 };

typedef enum { MESSAGE_DATA, MESSAGE_SIGNAL, MESSAGE_ALARM } message_kind;

/* From the top: the kind of message (8 bits), the receiver's context (16), the sender (32), and the
 * transfer's sequence number between the two, modulo WINDOW_SLOTS (8). */
enum { KIND_SHIFT = 56, CONTEXT_SHIFT = 40, SENDER_SHIFT = 8 };
_Static_assert(MOST_CONTEXTS <= 1 << (KIND_SHIFT - CONTEXT_SHIFT), "a context must fit");

static inline ptl_match_bits_t kind_bits(message_kind kind)
{
    return (ptl_match_bits_t)kind << KIND_SHIFT;
}

/* An entry that only this user may write, and that makes no event unless something fails. */
ptl_me_t portals_entry(const engine *e, void *start, size_t bytes, ptl_match_bits_t bits);
/* Waits a while if a message is still using it. */
bool portals_unlink(ptl_handle_me_t entry);

void portals_find_atomics(size_t largest_atomic, engine_abilities *found);
/* For an operation and an element that were found. */
ptl_op_t portals_operation(operation op);
ptl_datatype_t portals_datatype(element type);
