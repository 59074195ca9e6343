struct Gem
{
    vec3 center;
    float radius;
    vec3 color;
};

readonly buffer Gems { Gem gems[]; };
