#include "mpi/datatype/references.h"

#include "base/array.h"
#include "mpi/host/functions.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct held {
    held_kind kind;
    uintptr_t handle;
    size_t holders, frees;
} held;

static void *all_held;
static atomic_size_t held_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int compare(const void *left, const void *right)
{
    const held *const a = left, *const b = right;
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    return (a->handle > b->handle) - (a->handle < b->handle);
}

static held *find(const held *key)
{
    held *const *const found = tfind(key, &all_held, compare);
    return found ? *found : NULL;
}

static held *take_hold(const held *key)
{
    pthread_mutex_lock(&lock);
    held *h = find(key);
    if (!h && (h = malloc(sizeof *h))) {
        *h = *key;
        if (!tsearch(h, &all_held, compare)) {
            free(h);
            h = NULL;
        }
    }
    if (h && h->holders++ == 0)
        held_count++;
    pthread_mutex_unlock(&lock);
    return h;
}

void references_add(references *h, held_kind kind, uintptr_t handle)
{
    const held key = {.kind = kind, .handle = handle};
    if (RESERVE(h->list, h->room, h->count + 1) && (h->list[h->count] = take_hold(&key)))
        h->count++;
    else
        h->failed = true;
}

static void let_go(held *h)
{
    pthread_mutex_lock(&lock);
    const bool last = --h->holders == 0;
    if (last) {
        tdelete(h, &all_held, compare);
        held_count--;
    }
    pthread_mutex_unlock(&lock);
    if (!last)
        return;
    for (size_t i = 0; i < h->frees; i++)
        if (h->kind == HELD_TYPE)
            host.MPI_Type_free(&(MPI_Datatype){(MPI_Datatype)h->handle});
        else
            host.MPI_Op_free(&(MPI_Op){(MPI_Op)h->handle});
    free(h);
}

void references_release(references *h)
{
    for (size_t i = 0; i < h->count; i++)
        let_go(h->list[i]);
    free((void *)h->list);
}

bool references_defer_free(held_kind kind, uintptr_t handle)
{
    if (!atomic_load(&held_count))
        return false;
    pthread_mutex_lock(&lock);
    held *const h = find(&(held){.kind = kind, .handle = handle});
    if (h)
        h->frees++;
    pthread_mutex_unlock(&lock);
    return h;
}
