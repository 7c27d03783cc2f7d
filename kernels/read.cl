// The timed read: every work-group walks the table and stores one checksum.
//
//   RANDOM  each load goes to a random element of the first `gap`; the walk only seeds it
//   ALIAS   the loop holds a store that may alias the table, and never runs
//   SHARE   one work-item loads, and hands the values to its group through __local

__kernel void read_table(TABLE_PARAMETERS __global uint *sums, WALK_PARAMETERS, uint zero)
{
    __local uint total;
#ifdef SHARE
    // volatile, or adjacent reads would be merged into wide ones.
    volatile __local uint shared[UNROLL];
#endif
    STAGE_TABLE;

    uint lane = get_local_id(0);
    // Starting from the lane stops a CPU compiler from running one work-item for the whole group.
    uint sum = lane;
    INDEX base = FIRST_BASE;
#ifdef RANDOM
    uint state = scramble((uint)base + lane);
#define PLACE(k) \
    (TABLE_START + (INDEX)mul_hi(state * (0x2C1B3C6Du + k * 0x9E3779B2u), (uint)gap) * (WIDTH / PLACE_UNITS))
#else
    place_t start = TABLE_START + FIXED_OFFSET / PLACE_UNITS;
#define PLACE(k) (start + base / PLACE_UNITS + ACCESS_OFFSET(k) / PLACE_UNITS)
#endif

    for (uint round = 0; round < rounds; round++) {
#ifdef SHARE
#define HAND_OVER(k) shared[k] = LOAD(PLACE(k));
#define TERM(k) + shared[k]
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane == 0) {
            TIMES(UNROLL, HAND_OVER)
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#else
#define TERM(k) + LOAD(PLACE(k))
#endif
        // The product makes the order count: a plain sum over whole laps would ignore the start.
        sum = sum * 0x9E3779B1u + (0 TIMES(UNROLL, TERM));
#ifdef ALIAS
        if (NEVER(sum))
            sums[lane] = sum;
#endif
#ifdef RANDOM
        state = state * 747796405u + 2891336453u;
#else
        base = NEXT_BASE(base);
#endif
    }
    KEEP_WRITABLE(sum);

    // One store for each group: one for each work-item would take a share of the bus.
    if (lane == 0)
        total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&total, sum);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0)
        sums[get_group_id(0)] = total;
}
