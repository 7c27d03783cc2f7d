// What tune does to a user's buffers between launches. None of it is timed with the user's kernel.

#define GUARD_BYTES 4096
#define GUARD_PLACE(i, bytes) ((i) < GUARD_BYTES ? (i) : (i) + (bytes))

// `whole` holds a guard, a buffer of `bytes`, and another guard.
__kernel void set_guards(__global uchar *whole, ulong bytes, uint value)
{
    whole[GUARD_PLACE(get_global_id(0), bytes)] = value;
}

__kernel void check_guards(__global const uchar *whole, ulong bytes, uint value, __global uint *flags, uint flag)
{
    if (whole[GUARD_PLACE(get_global_id(0), bytes)] != value)
        flags[flag] = 1;
}

// Raises the flag unless the buffers are surely alike; the host then has the last word. With a tolerance
// above zero they hold floats, which may differ by that share of their size, or of their floor.
__kernel void compare(__global const uint4 *expected, __global const uint4 *actual, __global const float4 *floors,
                      ulong bytes, float tolerance, __global uint *flags, uint flag)
{
    size_t i = get_global_id(0);
    if (i < bytes / 16) {
        float4 a = as_float4(expected[i]), b = as_float4(actual[i]);
        int4 is_near = isfinite(a) & (fabs(a - b) < tolerance * fmax(fabs(a), floors[i]));
        if (!all((expected[i] == actual[i]) | is_near))
            flags[flag] = 1;
    } else if (i < bytes / 16 + bytes % 16) {
        size_t at = bytes / 16 * 15 + i;
        if (((__global const uchar *)expected)[at] != ((__global const uchar *)actual)[at])
            flags[flag] = 1;
    }
}

// Stands in for a kernel of the user's that would compute a table on the device.
__kernel void produce(__global const uchar *from, __global uchar *to, ulong bytes)
{
    ulong first = (ulong)get_global_id(0) * 16;
    for (ulong index = first; index < min(first + 16, bytes); index++)
        to[index] = from[index];
}

// Reads all of a buffer of zeros, which empties the caches and shows the device's bandwidth.
// A work-item's `count` loads are `step` apart.
__kernel void sweep(__global const uint4 *zeros, uint count, uint step, __global uint *flags)
{
    size_t i = get_global_id(0);
    __global const uint4 *first = zeros + i / step * step * count + i % step;
    uint4 sum = 0;
    for (uint k = 0; k < count; k += 4)
        sum += first[k * step] + first[(k + 1) * step] + first[(k + 2) * step] + first[(k + 3) * step];
    if (any(sum != 0))
        flags[0] = 1;
}

// Stands in for a kernel of the user's that would store rows as planes. A work-item moves up to 8 neighbours in a row.
__kernel void to_planes(__global const uchar *from, __global uchar *to, ulong rows, ulong row_bytes, ulong offset,
                        ulong bytes, ulong count)
{
    ulong row = get_global_id(0) % rows, first = get_global_id(0) / rows * 8;
    for (ulong piece = first; piece < min(first + 8, count); piece++) {
        ulong place = offset + piece * bytes;
        __global const uchar *source = from + row * row_bytes + place;
        __global uchar *target = to + place * rows + row * bytes;
        if ((row_bytes | place | bytes) % 4 == 0)
            for (uint word = 0; word < bytes / 4; word++)
                ((__global uint *)target)[word] = ((__global const uint *)source)[word];
        else
            for (uint byte = 0; byte < bytes; byte++)
                target[byte] = source[byte];
    }
}
