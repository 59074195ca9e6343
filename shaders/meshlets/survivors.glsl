// What a group of the task stage hands to the mesh groups that it starts: one meshlet for each.
#extension GL_EXT_mesh_shader : require

const uint GROUP = 32;

taskPayloadSharedEXT uint survivors[GROUP];
