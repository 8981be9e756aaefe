#include "verify/shm/verify.h"

#include "shm/team.h"
#include "verify/shm/data.h"
#include "verify/shm/ranks.h"

typedef enum { RISING, FALLING, SHUFFLED, SHIFTING, SCHEDULES } schedule;

static uint64_t turns[LARGEST_TEAM], dice;
static schedule current;

static uint64_t roll(void)
{
    return (dice = dice * 6364136223846793005u + 1442695040888963407u) >> 33;
}

static void shift_turn(int rank, const shm_event *e, live_message *subject)
{
    (void)subject;
    if (current == SHIFTING && e->kind != SHM_ACQUIRE && roll() % 4 == 0)
        turns[rank] = roll();
}

/* Enough to go round the slots and past them, where that is cheap. */
static int calls_for(const scenario *s)
{
    const size_t bytes = shm_data_bytes(s);
    return bytes > 64 * MiB ? 1 : s->ranks > FAN_IN || bytes > 32 * KiB ? 2 : OUTBOX_SLOTS + 4;
}

static bool try_one(const scenario *s, const method *how, run_form form, error_text *why)
{
    static const char *const names[RUN_FORMS] = {"blocking", "nonblocking", "partly eager"};
    for (int rank = 0; rank < s->ranks; rank++)
        turns[rank] =
            current >= SHUFFLED ? roll() : (uint64_t)(current == RISING ? rank : s->ranks - rank);
    error_text cause;
    if (shm_trial_run(&(shm_trial){s, how, form, calls_for(s), true, turns, shift_turn, roll() % 2},
                      &cause))
        return true;
    set_error(why, "%s %s on ", collective_name(s->collective), method_format(how).text);
    scenario_describe(s, why);
    return append_error(why, ", %s: %s", names[form], cause.text);
}

/* The case decides the schedules, so a failure comes again. Large teams get one form each. */
bool verify_shm(const scenario *s, const method *how, error_text *why)
{
    dice = s->bytes * 8191 +
           (uint64_t)(s->ranks * 127 + s->root * 4 + s->in_place * 2 + s->commutes) +
           how->value[PARAMETER_FRAGMENT];
    current = (schedule)(roll() % SCHEDULES);
    if (s->ranks > FAN_IN)
        return try_one(s, how, roll() % 2 ? RUN_BLOCKING : RUN_NONBLOCKING, why);
    for (run_form form = 0; form < RUN_FORMS; form++, current = (current + 1) % SCHEDULES)
        if (!try_one(s, how, form, why))
            return false;
    return true;
}
