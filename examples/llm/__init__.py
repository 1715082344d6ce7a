"""Language models on shadergen's `Runtime`. docs/language-model.md describes them."""
