// Case: members, and a pointer to one struct
// Step:
typedef struct { float mass, place[3]; } Star;
kernel void k(global const Star *stars, global float *o, int n)
{
    global const Star *own = stars + get_global_id(0);
    *o = own->mass * stars[n].place[n - 1];
}

// Case: a private copy
// Step:
typedef struct { float mass, place[3]; } Star;
kernel void k(global const Star *stars, global float *o)
{
    const Star star = stars[get_global_id(0)];
    *o = star.mass;
}

// Case: a helper
// Step:
typedef struct { float mass, place[3]; } Star;
float mass(global const Star *star) { return star->mass; }
kernel void k(global const Star *stars, global float *o)
{
    *o = mass(stars + 1);
}

// Case: a pointer that runs from one member into the next
// Step:
typedef struct { float mass, place[3]; } Star;
kernel void k(global const Star *stars, global float *o)
{
    *o = (&stars[1].mass)[2];
}

// Case: a struct that is chosen
// Step:
typedef struct { float mass, place[3]; } Star;
kernel void k(global const Star *stars, global float *o, int n)
{
    Star none = {0};
    Star star = n ? stars[1] : none;
    *o = star.mass;
}
