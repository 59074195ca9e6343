#version 450
// One thread for each star. The pull grows with distance, so all orbits take the same time and the arms last.

layout(local_size_x = 256) in;

struct Star
{
    vec3 position;
    vec3 velocity;
    vec3 color;
};

buffer Galaxy { Star stars[]; };
uniform Step { float dt; float pull; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i >= stars.length())  // threads come in whole groups
        return;
    stars[i].velocity -= pull * stars[i].position * dt;
    stars[i].position += stars[i].velocity * dt;
}
