// Keeps a value of each object or vertex from one frame to the next, through edits of the scene.
// The including file defines its type, `Kept`.
#pragma once

layout(local_size_x = 64) in;

struct Slot {
    uint at;
    uint owner, part;  // together, its identity
};

struct Trail {
    Kept kept;
    uint next_frame;  // in any other, it is out of date
    uint owner, part;
};

uniform Counts {
    uvec3 rg_threads;
    uint rg_frame;
};
layout(std430) readonly buffer Slots { Slot slots[]; };
layout(std430) readonly buffer Outgrown { Trail outgrown[]; };
layout(std430) readonly buffer TrailsBefore { Trail trails_before[]; };
layout(std430) writeonly buffer Trails { Trail trails[]; };

bool belongs_to(Trail trail, Slot slot) {
    return trail.next_frame == rg_frame && trail.owner == slot.owner && trail.part == slot.part && rg_frame > 0;
}

// Keeps `now`, and gives the value of the frame before, or `otherwise` for a newcomer.
Kept exchanged(uint i, Kept now, Kept otherwise) {
    Slot slot = slots[i];
    trails[slot.at] = Trail(now, rg_frame + 1, slot.owner, slot.part);
    Trail before = trails_before[slot.at];
    if (!belongs_to(before, slot) && slot.at < outgrown.length()) before = outgrown[slot.at];
    return belongs_to(before, slot) ? before.kept : otherwise;
}
