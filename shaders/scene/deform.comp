#version 450
#extension GL_EXT_scalar_block_layout : require
// Morphs and skins. The vertex buffers start with a copy of each deformed primitive, which this fills from its mesh.
#include "jobs.glsl"
#include "numbers.glsl"
#include "objects.glsl"

layout(local_size_x = 64) in;

struct Influence {
    uint joints[8];
    float weights[8];
};

uniform Counts {
    uvec3 rg_threads;
    uint job_count;
};
layout(std430) readonly buffer Joints { vec4 joints[][3]; };
layout(std430) readonly buffer Weights { float weights[]; };
layout(std430) readonly buffer Jobs { Job jobs[]; };
layout(std430) readonly buffer Influences { Influence influences[]; };
layout(std430) readonly buffer Differences { vec4 differences[]; };
layout(scalar) buffer Positions { vec3 positions[]; };
layout(scalar) buffer Normals { vec3 normals[]; };
layout(std430) buffer Tangents { vec4 tangents[]; };
layout(std430) buffer Texcoords { vec4 texcoords[]; };
layout(std430) buffer Colors { vec4 colors[]; };
layout(scalar) writeonly buffer Moved { vec3 moved[]; };  // for motion, for boxes, and for rays to hit

Job job_of(uint vertex) {
    uint low = 0, high = job_count;
    while (high - low > 1) {
        uint middle = (low + high) / 2;
        if (jobs[middle].first_vertex <= vertex) low = middle;
        else high = middle;
    }
    return jobs[low];
}

vec4 morph(Job job, int first, uint vertex) {
    vec4 sum = vec4(0);
    for (uint target = 0; first >= 0 && target < job.target_count; target++) {
        float weight = weights[job.first_weight + target];
        if (weight != 0.0) sum += weight * differences[first + target * job.vertex_count + vertex];
    }
    return sum;
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= rg_threads.x) return;
    Job job = job_of(i);
    uint vertex = i - job.first_vertex, source = job.first_source + vertex;
    vec3 position = positions[source] + morph(job, job.first_difference[0], vertex).xyz;
    vec3 normal = normals[source] + morph(job, job.first_difference[1], vertex).xyz;
    vec4 tangent = tangents[source] + morph(job, job.first_difference[2], vertex);
    if (job.first_joint >= 0) {
        mat4 skin = mat4(0);
        for (int k = 0; k < 8; k++) {
            uint at = job.first_influence + vertex;
            float weight = influences[at].weights[k];
            if (weight != 0.0) skin += weight * full(Affine(joints[job.first_joint + influences[at].joints[k]]));
        }
        position = (skin * vec4(position, 1)).xyz;
        normal = normal_matrix(mat3(skin)) * normal;
        tangent.xyz = mat3(skin) * tangent.xyz;
    }
    positions[i] = moved[i] = position;
    normals[i] = unit(normal, vec3(0));
    tangents[i] = tangent;
    texcoords[i] = texcoords[source]
        + vec4(morph(job, job.first_difference[3], vertex).xy, morph(job, job.first_difference[4], vertex).xy);
    colors[i] = colors[source] + morph(job, job.first_difference[5], vertex);
}
