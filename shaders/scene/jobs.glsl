#pragma once

// A primitive of one node that morphs or is skinned.
struct Job {
    uint first_vertex, vertex_count, first_source;
    int first_influence, first_joint;  // -1 without a skin
    uint first_weight, target_count;
    int first_difference[6];  // for each attribute, or -1
};
