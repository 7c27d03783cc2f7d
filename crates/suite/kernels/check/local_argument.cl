// One work-group copies a table to its __local argument, and then stores it in reverse.

__kernel void reverse(__global const uint *table, __global uint *out, __local uint *staged, uint words)
{
    for (uint at = get_local_id(0); at < words; at += get_local_size(0))
        staged[at] = table[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = get_local_id(0); at < words; at += get_local_size(0))
        out[at] = staged[words - 1 - at];
}
