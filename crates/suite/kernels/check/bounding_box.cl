// Reduces points to one box for each work-group, whose size is a power of two. A box is two points,
// so a second launch of one group reduces those boxes to the whole.
//
//   POINT  float3 or float4

__kernel void bound(__global const POINT *points, __global POINT *boxes, uint count,
                    __local POINT *lows, __local POINT *highs)
{
    uint lane = get_local_id(0);
    POINT low = points[0];
    POINT high = low;
    for (uint at = get_global_id(0); at < count; at += get_global_size(0)) {
        low = fmin(low, points[at]);
        high = fmax(high, points[at]);
    }
    lows[lane] = low;
    highs[lane] = high;

    // In each step a slot has one writer, and the barrier orders the steps.
    for (uint reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < reach) {
            lows[lane] = fmin(lows[lane], lows[lane + reach]);
            highs[lane] = fmax(highs[lane], highs[lane + reach]);
        }
    }
    if (lane == 0) {
        boxes[2 * get_group_id(0)] = lows[0];
        boxes[2 * get_group_id(0) + 1] = highs[0];
    }
}
