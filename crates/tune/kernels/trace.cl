// What `profile` puts before a user's kernel, to record its accesses. The host defines the CLM_ macros, which are
// sizes and positions in `control`. A census counts each work-group's loop iterations, and marks the bytes that are
// touched. A survey counts the accesses of a sample of the groups. A trace records them.

#define CLM_NO_SLOT 0xffffffffu
#define CLM_ANY_BUFFER (-1)

typedef struct {
    __global uint *control;
    __global uint *events;
    // A bit for each CLM_GRAIN bytes of the buffers that is read, and then one for each that is written.
    __global volatile uint *touched;
    uint pass;
    uint group;
    // The work-group's position in the sample.
    uint slot;
    uint lane;
    uint iterations;
    ulong starts[CLM_BUFFERS];
} clm_state;

// A turn names a path through calls and rounds of loops. Work-items that run in step are at the same turn.
uint clm_mix(uint turn)
{
    turn = (turn ^ turn >> 16) * 0x7feb352du;
    turn = (turn ^ turn >> 15) * 0x846ca68bu;
    return turn ^ turn >> 16;
}

void clm_start(__private clm_state *state, __global uint *control, __global uint *events, __global uint *touched)
{
    uint group = get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2));
    state->control = control;
    state->events = events;
    state->touched = touched;
    state->pass = control[CLM_PASS];
    state->group = group;
    state->iterations = 0;
    state->lane = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
    // The sample is sorted, and filled up with CLM_NO_SLOT.
    uint slot = 0;
    for (uint step = CLM_SLOTS / 2; step > 0; step /= 2)
        slot += control[CLM_GROUPS + slot + step] <= group ? step : 0;
    state->slot = control[CLM_GROUPS + slot] == group ? slot : CLM_NO_SLOT;
    if (group == 0 && state->lane == 0) {
        control[CLM_GROUP_SIZE] = get_local_size(0);
        control[CLM_GROUP_SIZE + 1] = get_local_size(1);
        control[CLM_GROUP_SIZE + 2] = get_local_size(2);
    }
}

// Where a variable lies. For __local memory that may differ between work-groups.
void clm_declare(__private clm_state *state, uint variable, ulong address, ulong bytes)
{
    if (state->slot != CLM_NO_SLOT && state->lane == 0) {
        __global uint *range = state->control + CLM_RANGES + 4 * (state->slot * CLM_VARIABLES + variable);
        range[0] = address;
        range[1] = address >> 32;
        range[2] = bytes;
        range[3] = bytes >> 32;
    }
}

void clm_note(__private clm_state *state, uint site, uint caller, uint turn, ulong address, uint bytes)
{
    __global uint *control = state->control;
    if (state->pass == CLM_CENSUS) {
        // A stale zero only costs another atomic.
        if (control[CLM_SIZES + site] == 0 && atomic_xchg(control + CLM_SIZES + site, bytes) == 0)
            control[CLM_WITNESSES + site] = state->group;
    } else if (state->slot == CLM_NO_SLOT) {
        return;
    } else if (state->pass == CLM_SURVEY) {
        atomic_inc(control + CLM_COUNTS + state->slot * CLM_SITES + site);
    } else if ((clm_mix(turn + site) & control[CLM_MASKS + site]) == 0) {
        uint at = atomic_inc(control + CLM_CURSOR);
        if (at < control[CLM_CAPACITY]) {
            __global uint *event = state->events + 5 * at;
            event[0] = site << 16 | caller;
            event[1] = state->slot << 24 | state->lane;
            event[2] = turn;
            event[3] = address;
            event[4] = address >> 32;
        }
    }
}

// A bin stands for consecutive work-groups. It has the two halves of their sum, and then their busiest work-item's count
// as a float, whose last bits say which of the groups that is in.
void clm_finish(__private clm_state *state)
{
    uint iterations = state->iterations;
    if (state->pass == CLM_CENSUS && iterations > 0) {
        uint per_bin = (get_num_groups(0) * get_num_groups(1) * get_num_groups(2) + CLM_BINS - 1) / CLM_BINS;
        __global uint *bin = state->events + 3 * (state->group / per_bin);
        if (atomic_add(bin, iterations) > ~iterations)
            atomic_inc(bin + 1);
        uint peak = (as_uint((float)iterations) & ~CLM_PLACE_BITS) | (state->group % per_bin & CLM_PLACE_BITS);
        if (bin[2] < peak)
            atomic_max(bin + 2, peak);
    } else if (state->pass == CLM_SURVEY && state->slot != CLM_NO_SLOT) {
        state->events[state->slot * state->control[CLM_CAPACITY] + state->lane] = iterations;
    }
}

// `from` counts bytes through all the buffers.
void clm_mark(__private clm_state *state, ulong from, uint bytes, uint is_store)
{
    __global volatile uint *map = state->touched + is_store * CLM_MAP_WORDS;
    uint first = from / CLM_GRAIN;
    uint last = (from + bytes - 1) / CLM_GRAIN;
    for (uint word = first / 32; word <= last / 32; word++) {
        uint bits = (word == first / 32 ? ~0u << first % 32 : ~0u) & (word == last / 32 ? ~0u >> (31 - last % 32) : ~0u);
        if ((map[word] & bits) != bits)
            atomic_or(map + word, bits);
    }
}

// `buffer` is the only one that the address can be in, if the source shows that.
void clm_touch(__private clm_state *state, int buffer, ulong address, uint bytes, uint is_store)
{
    if (state->pass != CLM_CENSUS)
        return;
    ulong from = ~0ul;
#define CLM_TRY(each, size, before) \
    if ((buffer == CLM_ANY_BUFFER || buffer == each) && size >= bytes && address - state->starts[each] <= size - bytes) \
        from = before + (address - state->starts[each]);
    CLM_TRY_EACH_BUFFER
    if (from != ~0ul)
        clm_mark(state, from, bytes, is_store);
}

// The first two coordinates of a texel, as one address.
#define CLM_TEXEL(type, x, y) \
    __attribute__((overloadable)) ulong clm_texel(type at) { return (ulong)(uint)(int)(y) << 32 | (uint)(int)(x); }
CLM_TEXEL(int, at, 0)
CLM_TEXEL(uint, at, 0)
CLM_TEXEL(long, at, 0)
CLM_TEXEL(ulong, at, 0)
CLM_TEXEL(float, at, 0)
CLM_TEXEL(int2, at.s0, at.s1)
CLM_TEXEL(float2, at.s0, at.s1)
CLM_TEXEL(int4, at.s0, at.s1)
CLM_TEXEL(float4, at.s0, at.s1)
