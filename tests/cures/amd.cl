// What conflicts on AMD GPUs.

__kernel void one_address(__global const float *table, __global float *out, int count)
{
    float sum = get_global_id(0);
    for (int k = 0; k < count; k++)
        sum = sum * 0.5f + table[k];
    out[get_global_id(0)] = sum;
}

__kernel void one_setting(__global const float *settings, __global float *out, int n)
{
    int i = get_global_id(0);
    if (i < n)
        out[i] = i * settings[1];
}

__kernel void one_channel(__global float *grid, int pitch)
{
    int x = get_group_id(1) * 64 + get_local_id(0);
    int y = get_group_id(0) * 4 + get_local_id(1);
    grid[y * pitch + x] = x - y + (float)get_global_id(1);
}
