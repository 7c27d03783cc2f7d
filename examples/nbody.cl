// One step of an all-pairs gravity simulation. Every work-item reads every body, in the same order.
//
//     clmembench tune examples/nbody.cl --global 2048 --local 64 --arg bodies=random:32KiB \
//         --arg velocities=zero:32KiB --arg moved=out:32KiB --arg count=2048 --arg dt=0.01

// Keeps the force between close bodies finite.
#define SOFTENING 1e-3f

// A body is its position in xyz and its mass in w. The velocities are updated in place.
__kernel void step_bodies(__global float4 *bodies,
                          __global float4 *velocities,
                          __global float4 *moved,
                          uint count,
                          float dt)
{
    uint i = get_global_id(0);
    if (i >= count)
        return;

    float4 self = bodies[i];
    float3 acceleration = 0.0f;
    for (uint j = 0; j < count; j++) {
        float4 other = bodies[j];
        float3 apart = other.xyz - self.xyz;
        float inverse = rsqrt(dot(apart, apart) + SOFTENING);
        acceleration += other.w * inverse * inverse * inverse * apart;
    }
    float3 velocity = velocities[i].xyz + acceleration * dt;
    velocities[i] = (float4)(velocity, 0.0f);
    moved[i] = (float4)(self.xyz + velocity * dt, self.w);
}
