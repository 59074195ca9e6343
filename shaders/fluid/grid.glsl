// The grid is staggered: a texel of a velocity holds the flow through its cell's right side and through its bottom.
// Places are counted in cells, and speeds in heights of the picture a second.

// Beyond a wall, the nearest cell.
vec4 cell(sampler2D image, ivec2 at)
{
    return texelFetch(image, clamp(at, ivec2(0), textureSize(image, 0) - 1), 0);
}

// Not every device filters 32-bit floats, and those that do have coarse weights.
vec4 between(sampler2D image, vec2 place)
{
    ivec2 at = ivec2(floor(place - 0.5));
    vec2 t = fract(place - 0.5);
    vec4 above = mix(cell(image, at), cell(image, at + ivec2(1, 0)), t.x);
    return mix(above, mix(cell(image, at + ivec2(0, 1)), cell(image, at + 1), t.x), t.y);
}

vec2 flow_at(sampler2D flow, vec2 place)
{
    return vec2(between(flow, place - vec2(0.5, 0)).x, between(flow, place - vec2(0, 0.5)).y);
}

// How much more leaves a cell than enters it. Nothing comes through the left wall or the top.
float outflow(sampler2D flow, ivec2 at)
{
    vec2 entering = vec2(cell(flow, at - ivec2(1, 0)).x, cell(flow, at - ivec2(0, 1)).y) * vec2(sign(at));
    return dot(cell(flow, at).xy - entering, vec2(1));
}
