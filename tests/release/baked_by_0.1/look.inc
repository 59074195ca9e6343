layout(push_constant) uniform Look { float level; };
uniform sampler2D picture;
