"""A pack as C, TypeScript or Rust."""
