// This goes before a replacement's source, and is built with the program's own macros. So every name has a prefix.
__kernel void clmembench_compare(__global const uchar *clmembench_one, __global const uchar *clmembench_other,
                                 ulong clmembench_bytes, __global uchar *clmembench_differs, ulong clmembench_place)
{
    size_t clmembench_at = 16 * get_global_id(0);
    if (clmembench_at + 16 <= clmembench_bytes) {
        if (any(*(__global const uint4 *)(clmembench_one + clmembench_at) !=
                *(__global const uint4 *)(clmembench_other + clmembench_at)))
            clmembench_differs[clmembench_place] = 1;
        return;
    }
    for (; clmembench_at < clmembench_bytes; clmembench_at++)
        if (clmembench_one[clmembench_at] != clmembench_other[clmembench_at])
            clmembench_differs[clmembench_place] = 1;
}
