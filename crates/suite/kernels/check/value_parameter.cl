// Takes a vector by value.
//
//   SPACE  the address space of the parameter itself. Any but __private is illegal

__kernel void store_value(SPACE float4 x, __global float4 *out)
{
    *out = x;
}
