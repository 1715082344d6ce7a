"""Reading SPIR-V: its grammar, its declarations and code, reflection and lints."""
