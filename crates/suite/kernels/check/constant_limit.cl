// Copies windows of a __constant table. `starts` has the first word of each.

__kernel void copy_windows(__constant uint *table, __global uint *out, __global const ulong *starts,
                           uint window_words)
{
    size_t at = get_global_id(0);
    out[at] = table[starts[at / window_words] + at % window_words];
}
