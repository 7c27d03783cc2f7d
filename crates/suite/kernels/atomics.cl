// The timed atomics: every work-item updates the table once.
//
//   BOX       with the min and max of a point's three coordinates. Otherwise it adds to one of `addresses`
//   PROVABLE  the compiler can see that there is one address
//   COMBINE   a work-group updates a table in __local, and then passes each word on
//   PERIOD    work-items this far apart do the same

#ifdef COMBINE
#define TARGET combined
#else
#define TARGET table
#endif

__kernel void update_table(__global uint *table, __local uint *combined, uint addresses, uint seed)
{
    uint item = (uint)get_global_id(0) % PERIOD;
#if defined(BOX)
#define NEUTRAL(at) (at < 3 ? UINT_MAX : 0)
#define PASS_ON(at) (at < 3 ? atomic_min(table + at, combined[at]) : atomic_max(table + at, combined[at]))
#else
#define NEUTRAL(at) 0
#define PASS_ON(at) atomic_add(table + at, combined[at])
#endif

#ifdef COMBINE
    for (uint at = get_local_id(0); at < addresses; at += get_local_size(0))
        combined[at] = NEUTRAL(at);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

#if defined(BOX)
#define WIDEN(axis)                                             \
    atomic_min(TARGET + axis, scramble(item * 3 + axis + seed)); \
    atomic_max(TARGET + axis + 3, scramble(item * 3 + axis + seed))
    WIDEN(0);
    WIDEN(1);
    WIDEN(2);
#elif defined(PROVABLE)
    atomic_add(TARGET, scramble(item + seed));
#else
    atomic_add(TARGET + item % addresses, scramble(item + seed));
#endif

#ifdef COMBINE
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = get_local_id(0); at < addresses; at += get_local_size(0))
        PASS_ON(at);
#endif
}
