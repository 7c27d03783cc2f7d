// Bank conflicts, and private arrays that are indexed by data.

#ifndef BINS
#define BINS 32
#endif
#define ROOM (64 * BINS)

void bump(__local uint *counts, uint level)
{
    counts[level % BINS]++;
}

__kernel void tally(__global const uint *levels, __global uint *out)
{
    __local uint all[ROOM];
    __local uint *own = all + get_local_id(0) * BINS;
    for (int bin = 0; bin < BINS; bin++)
        *(own + bin) = bin;
    for (int turn = 0; turn < 4; turn++)
        bump(own, levels[get_global_id(0) * 4 + turn]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(own + 1, 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = own[levels[get_global_id(0)] % BINS] + all[get_local_id(0)];
}

__kernel void tally_argument(__global const uint *levels, __global uint *out, __local uint *all)
{
    __local uint *own = &all[get_local_id(0) * 32];
    for (int bin = 0; bin < 32; bin++)
        own[bin] = bin;
    own[levels[get_global_id(0)] % 32] += 5;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = own[3] + all[get_local_id(0) * 7];
}

uint column_sum(__local uint rows[][BINS], int column)
{
    return rows[0][column] + rows[get_local_id(0)][1];
}

__kernel void rows_through_helper(__global const uint *levels, __global uint *out)
{
    __local uint rows[64][BINS];
    for (int bin = 0; bin < BINS; bin++)
        rows[get_local_id(0)][bin] = levels[get_global_id(0)] + bin;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = column_sum(rows, get_local_id(0) % BINS);
}

__kernel void row_each(__global const uint *levels, __global uint *out)
{
    __local uint rows[64][BINS];
    int lane = get_local_id(0);
    for (int bin = 0; bin < BINS; bin++)
        rows[lane][bin] = bin * lane;
    out[get_global_id(0)] = rows[lane][levels[get_global_id(0)] % BINS];
}

void insert(uint *sorted, int count, uint value)
{
    for (; count > 0 && sorted[count - 1] > value; count--)
        sorted[count] = sorted[count - 1];
    sorted[count] = value;
}

uint median(__global const uint *levels)
{
    uint sorted[BINS / 4], seen[4] = {0};
    for (int at = 0; at < BINS / 4; at++) {
        insert(sorted, at, levels[at]);
        seen[levels[at] & 3]++;
    }
    return sorted[BINS / 8] + seen[levels[0] & 3];
}

__kernel void medians(__global const uint *levels, __global uint *out)
{
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    out[i] = median(levels + i);
}
