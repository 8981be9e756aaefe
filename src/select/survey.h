/* No rank can tell from its own counts whether an alltoallv is worth combining: one without
 * partners may be needed to pass on others' blocks. But the labels of a call in cells tell all
 * ranks the same of it. So the next call runs as suits that one. While calls go directly, one in
 * cells is put in now and then, seldom enough to cost about 3% of their time. */
#pragma once

#include "exec/p2p/labels.h"
#include "select/predict.h"

static inline bool can_survey(const problem *x)
{
    return (x->collective == ALLTOALLV || x->collective == ALLTOALLW) && x->ranks > 2 &&
           !x->remote_ranks && !x->in_place;
}

/* Of one sequence of calls. It is equal on all ranks, and begins as all zeros. */
typedef struct {
    traffic latest;         /* if that call was worth combining; otherwise zeros */
    unsigned direct, pause; /* calls since the latest survey, and those to come before the next */
} survey;

method survey_choose(survey *s, const problem *x, const link_model *preference);
/* After each call whose method has cells. */
void survey_note(survey *s, const problem *x, const link_model *preference, traffic seen);
