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
    uint first_slot;  // of this pass's page
};
layout(std430) readonly buffer Slots { Slot slots[]; };
layout(std430) readonly buffer TrailsBefore { Trail trails_before[]; };
layout(std430) writeonly buffer Trails { Trail trails[]; };

bool is_on_this_page(uint i) {
    return i < rg_threads.x && slots[i].at - first_slot < trails_before.length();
}

// Keeps `now`, and gives the value of the frame before, or `otherwise` for a newcomer.
Kept exchanged(uint i, Kept now, Kept otherwise) {
    Slot slot = slots[i];
    trails[slot.at - first_slot] = Trail(now, rg_frame + 1, slot.owner, slot.part);
    Trail before = trails_before[slot.at - first_slot];
    bool is_its_own = before.next_frame == rg_frame && before.owner == slot.owner && before.part == slot.part;
    return is_its_own && rg_frame > 0 ? before.kept : otherwise;
}
