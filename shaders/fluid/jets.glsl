uniform Step
{
    vec4 jets[3];  // a place from the middle, and a velocity
    float dt;
};

// The share of what is at a place that a jet replaces in this step.
float spray(int jet, vec2 place, vec2 size)
{
    vec2 away = (place - 0.5 * size) / size.y - jets[jet].xy;
    return 1 - exp(-60 * dt * exp(-dot(away, away) / 0.0012));
}
