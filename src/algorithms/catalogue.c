#include "algorithms/parts.h"

static bool keeps_order(const problem *x)
{
    return x->commutes || x->root == 0;
}

static bool commutes(const problem *x)
{
    return x->commutes;
}

static bool has_power_of_two(const problem *x)
{
    return is_power_of_two(x->ranks);
}

static bool is_in_place(const problem *x)
{
    return x->in_place;
}

static bool is_apart(const problem *x)
{
    return !x->in_place;
}

static bool is_pair_apart(const problem *x)
{
    return x->ranks == 2 && !x->in_place;
}

static const condition ordered = {"the operation commutes, or the root is 0", keeps_order},
                       commuting = {"the operation commutes", commutes},
                       power_of_two = {"the ranks are a power of two", has_power_of_two},
                       in_place = {"in place", is_in_place}, apart = {"not in place", is_apart},
                       two_apart = {"two ranks, not in place", is_pair_apart};

#define SEGMENT(bytes) .parameters[PARAMETER_SEGMENT] = {true, bytes}
#define RADIX(value) .parameters[PARAMETER_RADIX] = {true, value}
#define FANOUT(value) .parameters[PARAMETER_FANOUT] = {true, value}
#define WINDOW(value) .parameters[PARAMETER_WINDOW] = {true, value}
#define SLICE(bytes) .parameters[PARAMETER_SLICE] = {true, bytes}
#define PIPELINED SEGMENT(32 * KiB), SLICE(256 * KiB)
#define WHEN(condition) .when = (&(condition))
#define DEVICE .on_device = true
#define BY_NODE .by_node = true
#define OVER(index) BY_NODE, .between_nodes = (&catalogue[index])
#define INTER .between_groups = true

const algorithm catalogue[ALGORITHMS] = {
#define ALGORITHM(which, name, function, ...) {which, #name, function, .number = __VA_ARGS__},
#include "algorithms/catalogue.def"
};

const size_t catalogue_length = ALGORITHMS;
