// Copies vertices. A float3 takes up as much room as a float4.

__kernel void copy_float4(__global const float4 *vertices, __global float4 *out)
{
    out[get_global_id(0)] = vertices[get_global_id(0)];
}

__kernel void copy_float3(__global const float3 *vertices, __global float3 *out)
{
    out[get_global_id(0)] = vertices[get_global_id(0)];
}
