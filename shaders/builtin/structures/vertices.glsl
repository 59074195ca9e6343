// A mesh's attribute, wherever and however it lies in a graph buffer.
layout(local_size_x = 64) in;

readonly buffer Source { float source[]; };
readonly buffer Values {
    uint offset, vertex_stride, component_stride, components;
    uint count, first_vertex, first_corner, first_triangle;
};

vec4 vertex(uint index) {
    vec4 value = vec4(0, 0, 0, 1);
    for (uint c = 0; c < components; c++) value[c] = source[offset + index * vertex_stride + c * component_stride];
    return value;
}
