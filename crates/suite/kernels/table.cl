// How a kernel declares and loads the table. Every path is one setting of these switches.
//
//   SPACE      address space that the loads read: __global, __constant or __local
//   QUALIFIER  const or volatile, if any
//   RESTRICT   restrict, if promised
//   MAX_BYTES  gives a __constant argument the max_constant_size attribute
//   EMBEDDED   the table is the program-scope array above this file, and no argument
//   IMAGE      the table is an image1d_buffer_t
//   STAGED     the work-group copies the table to __local first
//   WRITABLE   the kernel holds a store to the table that never runs
//
//   UNIT       what an address counts: uint, or uchar or ushort for narrow elements
//   WIDTH      units in one load
//   VLOAD      load with vloadN, and not through a vector pointer
//   BY_WORD    load a vector word by word: vloadN takes no volatile pointer
//   ATOMIC     load with a relaxed atomic load. It passes the first cache as a volatile one does, but
//              AMD's compiler keeps several in flight, where it waits after each volatile one
//   LINES      a round's loads fill this many vectors of 16 words, which are added up whole

#ifndef QUALIFIER
#define QUALIFIER
#endif
#ifndef RESTRICT
#define RESTRICT
#endif
#ifdef MAX_BYTES
#define ATTRIBUTE __attribute__((max_constant_size(MAX_BYTES)))
#else
#define ATTRIBUTE
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

// TIMES(n, f) is f(0) ... f(n - 1) with no loop, so that no compiler has a say in unrolling.
#define TIMES_1(f, k) f(k)
#define TIMES_2(f, k) TIMES_1(f, k) TIMES_1(f, (k + 1))
#define TIMES_4(f, k) TIMES_2(f, k) TIMES_2(f, (k + 2))
#define TIMES_8(f, k) TIMES_4(f, k) TIMES_4(f, (k + 4))
#define TIMES_16(f, k) TIMES_8(f, k) TIMES_8(f, (k + 8))
#define TIMES_32(f, k) TIMES_16(f, k) TIMES_16(f, (k + 16))
#define TIMES_64(f, k) TIMES_32(f, k) TIMES_32(f, (k + 32))
#define TIMES(n, f) JOIN(TIMES_, n)(f, 0)

#if WIDTH == 1
typedef UNIT vector_t;
#elif WIDTH == 32
typedef ulong16 vector_t;
#else
typedef JOIN(uint, WIDTH) vector_t;
#endif

// On a GPU a vector is folded as soon as it is loaded: wide sums would cost registers, and make wide
// loads look slow. A CPU's compiler may turn folds into one chain of scalar adds, which would then be
// what is timed. So there whole LINES are added, and only the last sum is folded.
#define FOLD_2(v) ((v).x + (v).y)
#define FOLD_4(v) (FOLD_2((v).lo) + FOLD_2((v).hi))
#define FOLD_8(v) (FOLD_4((v).lo) + FOLD_4((v).hi))
#define FOLD_16(v) (FOLD_8((v).lo) + FOLD_8((v).hi))
#define FOLD_32(v) (FOLD_16(as_uint16((v).lo)) + FOLD_16(as_uint16((v).hi)))
#define FOLD_1(v) (v)

#ifdef LINES
typedef uint16 sum_t;
typedef vector_t term_t;
#define TERM_OF(vector) (vector)
#define FIRST_WORD(sum) (sum).s0
#define TOTAL(sum) FOLD_16(sum)
// LINE_n(f, k) is the line that loads f(k), f(k + 1) ... of n words each make.
#define LINE_16(f, k) f(k)
#define LINE_8(f, k) f(k), f((k + 1))
#define LINE_4(f, k) LINE_8(f, k), LINE_8(f, (k + 2))
#define LINE_2(f, k) LINE_4(f, k), LINE_4(f, (k + 4))
#define LINE_1(f, k) LINE_2(f, k), LINE_2(f, (k + 8))
#else
typedef uint sum_t;
typedef uint term_t;
#define TERM_OF(vector) JOIN(FOLD_, WIDTH)(vector)
#define FIRST_WORD(sum) (sum)
#define TOTAL(sum) (sum)
#endif

// A place_t says where in the table a load starts. Adding n to it moves it on by n * PLACE_UNITS.
#ifdef IMAGE

#define TABLE_PARAMETERS read_only image1d_buffer_t table,
#define PLACE_UNITS (WIDTH < 4 ? WIDTH : 4)
#define TABLE_START 0
#define LOAD(place) load(table, place)
typedef int place_t;

uint load(read_only image1d_buffer_t table, place_t place)
{
    uint4 texels = read_imageui(table, place);
#if WIDTH > 4
#define NEXT_TEXEL(k) if (k > 0 && k < WIDTH / 4) texels += read_imageui(table, place + k);
    TIMES(8, NEXT_TEXEL)
#endif
    return WIDTH == 1 ? texels.x : WIDTH == 2 ? FOLD_2(texels) : FOLD_4(texels);
}

#else

#define PLACE_UNITS 1
#define LOAD(place) load(place)
typedef SPACE QUALIFIER UNIT *place_t;

#if defined(EMBEDDED)
#define TABLE_PARAMETERS
#define TABLE_START ((place_t)table)
#elif defined(STAGED)
#define TABLE_PARAMETERS __global const vector_t *table, __local vector_t *staged, uint vectors,
#define TABLE_START ((place_t)staged)
#else
#define TABLE_PARAMETERS SPACE QUALIFIER UNIT *RESTRICT table ATTRIBUTE,
#define TABLE_START table
#endif

term_t load(place_t place)
{
#if defined(ATOMIC)
    return atomic_load_explicit((volatile __global atomic_uint *)place, memory_order_relaxed, memory_scope_device);
#elif defined(BY_WORD)
#define WORD(k) + place[k]
    return 0 TIMES(WIDTH, WORD);
#else
#if defined(VLOAD)
    vector_t vector = JOIN(vload, WIDTH)(0, place);
#else
    vector_t vector = *(SPACE QUALIFIER vector_t *)place;
#endif
    return TERM_OF(vector);
#endif
}

#endif

#ifdef STAGED
#define STAGE_TABLE                                                    \
    for (uint i = get_local_id(0); i < vectors; i += get_local_size(0)) \
        staged[i] = table[i];                                          \
    barrier(CLK_LOCAL_MEM_FENCE)
#else
#define STAGE_TABLE
#endif

// `zero` is an argument, so the compiler must keep what this guards. The test hangs on loaded
// data: a test of `zero` alone would be lifted out of a loop, leaving a copy without the store.
#define NEVER(value) (((value) & zero) != 0)

#ifdef WRITABLE
#define KEEP_WRITABLE(value) if (NEVER(value)) table[get_local_id(0)] = (value)
#else
#define KEEP_WRITABLE(value)
#endif
