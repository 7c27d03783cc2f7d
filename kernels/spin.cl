// Keeps the device busy for a while, so that its timer can be held against the host's clock.

__kernel void spin(__global uint *out, uint rounds, uint zero)
{
    uint x = get_global_id(0);
    for (uint round = 0; round < rounds; round++)
        x = (x ^ (x >> 7)) * 0x9E3779B1u + round;
    if ((x & zero) != 0)
        *out = x;
}
