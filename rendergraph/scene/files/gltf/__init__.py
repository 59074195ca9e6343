"""glTF 2.0, read from its JSON with numpy."""
