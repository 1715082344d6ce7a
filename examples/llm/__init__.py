"""A Llama language model on shadergen's `Runtime`. docs/language-model.md describes it."""
