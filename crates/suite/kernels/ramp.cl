// Stores a ramp, or counts the words that hold it. Word i of a ramp is (first + i * step) ^ mask.
// Each work-group takes `each` words for each of its work-items, from word `start` up to `end`.

__kernel void visit_ramp(__global uint *words, __global uint *counts, uint start, uint end, uint each, uint first,
                         uint step, uint mask, uint stores)
{
    __local uint total;
    uint lane = get_local_id(0);
    uint lanes = get_local_size(0);
    uint from = start + (uint)get_group_id(0) * each * lanes;
    uint to = from + min(each * lanes, end - from);
    uint right = 0;
    if (stores) {
        for (uint i = from + lane; i < to; i += lanes)
            words[i] = (first + i * step) ^ mask;
    } else {
        for (uint i = from + lane; i < to; i += lanes)
            right += words[i] == ((first + i * step) ^ mask);
    }

    if (lane == 0)
        total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&total, right);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0 && !stores)
        counts[get_group_id(0)] = total;
}
