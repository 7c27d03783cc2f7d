// Case: in a loop
// Step:
kernel void k(global const float *table, global float *o, int n)
{
    for (int i = 0; i < n; i++)
        o[get_global_id(0)] += table[i];
}

// Case: behind a test of the id
// Step:
kernel void k(global const float *table, global float *o, int n)
{
    if (get_global_id(0) < n)
        o[get_global_id(0)] = table[2];
}

// Case: in a loop that not all reach
// Step:
kernel void k(global const float *table, global float *o, int n)
{
    if (get_global_id(0) < n)
        for (int i = 0; i < n; i++)
            o[get_global_id(0)] += table[i];
}

// Case: an address of its own
// Step:
kernel void k(global const float *table, global float *o, int n)
{
    int x = get_global_id(0);
    o[x] = table[(x) + n];
}
