// Keeps the device's arithmetic busy and touches no memory. It holds the timer against the host's clock, and
// shows how many work-groups run side by side and how many work-items run in step.
//
// Work-items whose local id has the bit `fork` spend their rounds in the second loop. A wave that has both kinds
// runs both loops, and takes twice as long.

__kernel void spin(__global uint *out, uint rounds, uint fork, uint zero)
{
    // With four independent chains, one work-group leaves its compute unit no time for a second.
    uint4 x = (uint)get_global_id(0) + (uint4)(0, 1, 2, 3);
    uint first_rounds = (get_local_id(0) & fork) == 0 ? rounds : 0;
    for (uint round = 0; round < first_rounds; round++)
        x = (x ^ (x >> 7)) * 0x9E3779B1u + round;
    for (uint round = 0; round < rounds - first_rounds; round++)
        x = (x ^ (x >> 9)) * 0x2C1B3C6Du + round;
    uint all = x.x + x.y + x.z + x.w;
    if ((all & zero) != 0)
        *out = all;
}
