"""`.shadergen.yaml`: finding it, reading it, and what it says of each file."""
