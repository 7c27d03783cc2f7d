// Which addresses a work-item visits; src/suite/workload/walk.rs is the host's side of this file.
// With g = group % group_period, access k of round r is at this many units:
//
//   origin + g * pitch + (lane % lane_period) * lane_stride + (lane / lane_period) * wave_stride
//          + (g * group_stride + r * step) % limit + (k / RUN) * gap + (k % RUN) * WIDTH
//
// Lower-case names are arguments, so no compiler can tell which loads repeat.
//
//   INDEX    uint, or ulong for a table too long for it
//   UNROLL   accesses in one round
//   RUN      how many of them are adjacent
//   GAP      the gap as a constant. The loads of a round then sit at immediate offsets from one
//            base; with an add before each, cached loads would time the adder.
//   UNIFORM  leave out the lane, so that the compiler can prove that a group reads one address

#define WALK_PARAMETERS                                                                  \
    INDEX origin, INDEX pitch, INDEX lane_stride, INDEX wave_stride, INDEX group_stride, \
        INDEX step, INDEX limit, INDEX gap, uint lane_period, uint group_period, uint rounds

#ifndef GAP
#define GAP gap
#endif
#ifndef RUN
#define RUN 1
#endif

#ifdef UNIFORM
#define LANE_OFFSET 0
#else
#define LANE_OFFSET                                      \
    ((uint)get_local_id(0) % lane_period * lane_stride + \
     (uint)get_local_id(0) / lane_period * wave_stride)
#endif

#define GROUP ((uint)get_group_id(0) % group_period)
#define FIXED_OFFSET (origin + GROUP * pitch + LANE_OFFSET)
// (a + b) % limit without a division: if the sum is below the limit, the difference wraps.
#define WRAPPED_SUM(a, b) min(a + b, a + b - limit)
#define NEXT_BASE(base) WRAPPED_SUM(base, step)
#define ACCESS_OFFSET(k) ((INDEX)(k / RUN) * GAP + k % RUN * WIDTH)

#if defined(__EMBEDDED_PROFILE__) && !defined(cles_khr_int64)
// This compiler has no 64-bit integers, so the product is made by doubling and adding.
uint wrapped_product(uint count, uint stride, uint limit)
{
    uint product = 0;
    for (stride %= limit; count != 0; count >>= 1) {
        if (count & 1)
            product = WRAPPED_SUM(product, stride);
        stride = WRAPPED_SUM(stride, stride);
    }
    return product;
}
#define FIRST_BASE wrapped_product(GROUP, group_stride, limit)
#else
#define FIRST_BASE ((INDEX)((ulong)GROUP * group_stride % limit))
#endif
