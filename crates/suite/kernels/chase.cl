// The timed pointer chase: one work-item follows the links, so each load waits for the one before.

__kernel void chase_table(TABLE_PARAMETERS __global uint *sums, uint warm_slots, uint warm_step,
                          uint warm_parts, uint chasers, uint start, uint rounds, uint zero)
{
    STAGE_TABLE;

    // A GPU empties its first cache between launches. The work-items of `warm_parts` groups
    // refill it together, in a small part of the time that a cold first lap would take.
    uint warmers = warm_parts * get_local_size(0);
    uint warmth = 0;
    for (uint slot = get_global_id(0) % warmers; slot < warm_slots; slot += warmers)
        warmth += LOAD(TABLE_START + slot * warm_step);
    if (NEVER(warmth))
        sums[0] = warmth;
    barrier(CLK_LOCAL_MEM_FENCE);

    // `chasers` is 0 or 1. The compiler cannot know that, so it uses the per-lane load path.
    uint lane = get_local_id(0);
    if (lane < chasers) {
        uint at = start + lane;
        uint sum = 0;
        for (uint round = 0; round < rounds; round++) {
#define HOP(k) at = LOAD(TABLE_START + at); sum += at;
            TIMES(UNROLL, HOP)
        }
        KEEP_WRITABLE(sum);
        sums[lane] = sum;
    }
}
