#version 450
// One thread for each star. The pull grows with distance, so all orbits take the same time and the arms last.
// Under such a pull an orbit has a closed form, so a step is exact however long it is.

layout(local_size_x = 128) in;

struct Star
{
    vec3 position;
    vec3 velocity;
    vec3 color;
};

buffer Galaxy { Star stars[]; };
uniform Step
{
    vec2 turn;   // the cosine and sine of the part of an orbit that this step covers
    float spin;  // radians a second
};

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i >= stars.length())  // threads come in whole groups
        return;
    vec3 position = stars[i].position, velocity = stars[i].velocity;
    stars[i].position = position * turn.x + velocity / spin * turn.y;
    stars[i].velocity = velocity * turn.x - position * spin * turn.y;
}
