# The narrow types that shaders read from words: encodings whose blocks hold one value.
encodings:
  bf16: {values: 1, bytes: 2}
  i8: {values: 1, bytes: 1}
  u8: {values: 1, bytes: 1}
