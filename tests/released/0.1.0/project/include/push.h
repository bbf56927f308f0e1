layout(push_constant) uniform Push { uint count; float factor; };
