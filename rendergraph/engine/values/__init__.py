"""The transform buffers: how bound values reach the shaders with nothing recorded again."""
