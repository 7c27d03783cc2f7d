// Reads a table of floats through pointers to each width of vector, and stores it once for each.

#define COPY_AS(n, copy)                                        \
    if (at % n == 0)                                            \
        *(__global float##n *)(out + copy * count + at) = *(__global const float##n *)(table + at);

__kernel void copy_by_casts(__global const float *table, __global float *out)
{
    size_t at = get_global_id(0);
    size_t count = get_global_size(0);
    COPY_AS(2, 0)
    COPY_AS(4, 1)
    COPY_AS(8, 2)
    COPY_AS(16, 3)
}
