/* Corrects the cost model between nodes by timings of the job's own calls, for blocking calls that
 * only move data.
 *
 * All ranks must take one method, so only *ballots* change anything. The ranks cast one after every
 * so many *meetings*: calls that no rank can leave before all have come. A ballot may open a trial
 * for a kind of call that has come often. Its next few calls then take turns between the champion
 * and a challenger, and a later ballot pools their times. Turns are counted over all sizes of the
 * collective, so that a call in which the ranks differ on the size upsets no later one. */
#pragma once

#include "select/predict.h"

enum { TIMES_EACH = 8, KIND_BITS = 4, KINDS = 1 << KIND_BITS };

/* A collective and a class of sizes. 0 stands for any call that takes no part. */
typedef uint16_t trial_kind;

/* The ranks take the greatest of each word. */
typedef struct {
    int64_t wish; /* a kind, and above it how often that has come */
    int64_t missing_turns, missing_times;
    int64_t nanoseconds[2][TIMES_EACH]; /* of the champion and the challenger */
} trial_ballot;

typedef struct {
    trial_kind kind;
    method champion;        /* its algorithm is NULL until one has beaten the model's choice */
    unsigned trials, turns; /* so far, and of the next */
    uint64_t rest;          /* calls before the next */
} trial_record;

/* Of one communicator. It begins as all zeros, and is equal on all ranks but where noted. */
typedef struct {
    uint64_t meetings; /* since the last ballot */
    unsigned idle_ballots;
    trial_record records[KINDS];
    size_t oldest;

    trial_record *on_trial; /* or NULL */
    method challenger;      /* set in the first call of its kind */
    unsigned turn;
    size_t timed[2]; /* these two are local */
    int64_t nanoseconds[2][TIMES_EACH];

    struct {
        trial_kind kind;
        uint64_t calls;
    } tallies[KINDS]; /* local */
} trials;

/* For a call whose method is Tutti's own choice. */
trial_kind trial_kind_of(collective which, size_t bytes);

/* Changes the model's method if need be. Returns whether the call is to be timed. */
bool trials_choose(trials *t, const problem *x, const link_model *preference, method *how);
void trials_note_time(trials *t, uint64_t nanoseconds);
/* After every blocking call. Returns whether a ballot is due. */
bool trials_note_call(trials *t, collective which, size_t bytes, trial_kind kind);

trial_ballot trials_cast(const trials *t);
/* Returns whether some calls may now have another method. */
bool trials_count(trials *t, const trial_ballot *greatest);
