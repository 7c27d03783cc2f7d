// Case: an id that is spelled out
// Step: 2 adjacent
kernel void k(global float *o)
{
    o[get_local_id(0) + get_local_size(0) * (int)get_group_id(0)] = get_global_size(0);
}

// Case: a local id
// Step:
kernel void k(global float *o)
{
    o[get_global_id(0)] = get_local_id(0);
}

// Case: a group id
// Step:
kernel void k(global float *o)
{
    o[get_group_id(0) * get_local_size(1) + get_local_id(0)] = 1;
}

// Case: a barrier
// Step:
kernel void k(global float *o)
{
    barrier(1);
}

// Case: a sub-group
// Step:
kernel void k(global float *o)
{
    *o = sub_group_reduce_add(1);
}

// Case: a branch that needs its group stops the build
// Step: 2 adjacent elements in dimension 1
kernel void k(global float *o)
{
    o[get_global_id(1)] = 1;
#if STAGES > 1
    barrier(1);
#endif
}

// Case: a condition that cannot be tested later
// Step: 2 adjacent elements in dimension 1
kernel void k(global float *o)
{
    o[get_global_id(1)] = 1;
#ifdef SYNC
    barrier(1);
#undef SYNC
#endif
}

// Case: returns, and tabs
// Step: 2 adjacent
kernel void k(global float *o, int n)
{
	if (get_global_id(0) >= n)
		return;
	for (int i = 0; i < n; i++)
		if (o[get_global_id(0)]++ > 1)
			return;
}

// Case: an argument that the body changes
// Step: 2 adjacent
kernel void k(global float *o)
{
    o += get_global_id(0);
    *o = 1;
}

// Case: a return in a macro
// Step: 2 adjacent elements in dimension 1
#define STOP_AT(last) if (get_global_id(1) > last) return
#define ONE 1
kernel void k(global float *o)
{
    STOP_AT(7);
    o[get_global_id(1)] = ONE;
}

// Case: an array in a struct that is passed by value changes
// Step: 4 adjacent
typedef struct { int words[1]; } State;
kernel void k(global int *o, State state)
{
    state.words[0] += 1;
    o[get_global_id(0)] = state.words[0];
}

// Case: a macro hides a work-item function
// Step: 4 adjacent
#define get_global_offset(dimension) 0
kernel void k(global int *o)
{
    o[get_global_id(0)] = 1;
}

// Case: a macro makes uint narrower
// Step: 4 adjacent
#define uint uchar
kernel void k(global int *o)
{
    o[get_global_id(0)] = 1;
}

// Case: a macro only spells uint out
// Step: 4 adjacent
#define uint unsigned int
kernel void k(global int *o)
{
    o[get_global_id(0)] = 1;
}
