// The timed read: every work-group walks the table and stores one checksum.
//
//   RANDOM     each load goes to a random element of the first `gap`; the walk only seeds it
//   ALIAS      the loop holds a store that may alias the table, and never runs
//   SCALAR     keeps a CPU's compiler from vectorising, by a hint and by reading a volatile zero. It would fetch
//              the words with gathers, and only a volatile table would escape what those cost
//   SHARE      one work-item loads, and hands the values to its group through __local
//   BROADCAST  one work-item of each sub-group loads, and broadcasts the values

#if defined(BROADCAST) && defined(cl_khr_subgroups)
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif

#ifdef LINES
#define TERMS LINES
#else
#define TERMS UNROLL
#endif

#ifdef SCALAR
// Intel's compiler leaves a kernel alone that claims to use vectors already.
__attribute__((vec_type_hint(uint4)))
#endif
__kernel void read_table(TABLE_PARAMETERS __global uint *sums, WALK_PARAMETERS, uint zero)
{
    __local uint total;
#ifdef SHARE
    __local uint shared[UNROLL];
#endif
    STAGE_TABLE;

    uint lane = get_local_id(0);
    // Starting from the lane stops a CPU compiler from running one work-item for the whole group.
    sum_t sum = 0;
    FIRST_WORD(sum) = lane;
    INDEX base = FIRST_BASE;
#ifdef RANDOM
    uint state = scramble((uint)(origin + base) + lane);
#define PLACE(k) \
    (TABLE_START + (INDEX)mul_hi(state * (0x2C1B3C6Du + k * 0x9E3779B2u), (uint)gap) * (WIDTH / PLACE_UNITS))
#else
    place_t start = TABLE_START + FIXED_OFFSET / PLACE_UNITS;
#define PLACE(k) (start + base / PLACE_UNITS + ACCESS_OFFSET(k) / PLACE_UNITS)
#endif
#ifdef SCALAR
    volatile uint nothing = 0;
#endif

    for (uint round = 0; round < rounds; round++) {
#define HAND_OVER(k) shared[k] = LOAD(PLACE(k));
#if defined(SHARE)
#define TERM(k) + shared[k]
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane == 0) {
            TIMES(UNROLL, HAND_OVER)
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#elif defined(BROADCAST)
#define TERM(k) + sub_group_broadcast(shared[k], 0)
        uint shared[UNROLL] = {0};
        if (get_sub_group_local_id() == 0) {
            TIMES(UNROLL, HAND_OVER)
        }
#elif defined(LINES)
#define LOADED(k) LOAD(PLACE(k))
#define TERM(line) + (uint16)(JOIN(LINE_, WIDTH)(LOADED, (line * 16 / WIDTH)))
#else
#define TERM(k) + LOAD(PLACE(k))
#endif
        // The product makes the order count: a plain sum over whole laps would ignore the start.
        sum *= 0x9E3779B1u;
#if defined(SCALAR) && defined(RANDOM)
        // One long sum of random loads would be vectorised within the work-item.
        uint unknown = nothing;
#define ADD_APART(k) sum = (sum | unknown) TERM(k);
        TIMES(TERMS, ADD_APART)
#elif defined(SCALAR)
        sum += nothing TIMES(TERMS, TERM);
#else
        sum += 0u TIMES(TERMS, TERM);
#endif
#ifdef ALIAS
        if (NEVER(FIRST_WORD(sum)))
            sums[lane] = FIRST_WORD(sum);
#endif
#ifdef RANDOM
        state = state * 747796405u + 2891336453u;
#else
        base = NEXT_BASE(base);
#endif
    }
    KEEP_WRITABLE(FIRST_WORD(sum));

    // One store for each group: one for each work-item would take a share of the bus.
    if (lane == 0)
        total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    // Each lane has its own weight, so that lanes cannot swap addresses unnoticed.
    atomic_add(&total, TOTAL(sum) * (2 * lane + 1));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0)
        sums[get_group_id(0)] = total;
}
