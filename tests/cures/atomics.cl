// Hot atomics.

void count(__global uint *row, uint level)
{
    atomic_inc(row + level);
}

// An early return, a helper, and an index that the source does not bound.
__kernel void histogram(__global const uint *levels, __global uint *bins, uint n)
{
    size_t i = get_global_id(0);
    if (i >= n)
        return;
    count(bins + 8, levels[i]);
    if (levels[i] & 1)
        atomic_sub(&bins[levels[i] / 2], 3);
}

__kernel void statistics(__global const int *values, __global int *results, int n)
{
    for (int at = get_global_id(0); at < n; at += get_global_size(0)) {
        atomic_add(results, values[at]);
        atomic_max(&results[1], values[at]);
        atomic_min(results + 2, values[at]);
        if (values[at] > 0)
            atomic_xor(&results[3], values[at]);
    }
}

void add_float(volatile __global float *sum, float value)
{
    union { uint bits; float real; } old, next;
    do {
        old.real = *sum;
        next.real = old.real + value;
    } while (atomic_cmpxchg((volatile __global uint *)sum, old.bits, next.bits) != old.bits);
}

__kernel void total(__global const float *values, __global float *sum)
{
    add_float(sum, values[get_global_id(1) * get_global_size(0) + get_global_id(0)]);
}

__kernel void weighted(__global const uchar *keys, __global const float *weights, __global float *sums)
{
    size_t i = get_global_id(0);
    add_float(&sums[keys[i] & 15], weights[i]);
}
