# Both hooks look at whole folders, since a changed header or macro affects files that are not
# staged. Both always run, since .shadergen.yaml can make any file an input. The cache keeps that
# cheap.
- id: shadergen-check
  name: validate shaders
  entry: shadergen check
  args: [.]
  language: python
  pass_filenames: false
  always_run: true

- id: shadergen-build-check
  name: check that the shader pack is up to date
  entry: shadergen build --check
  language: python
  pass_filenames: false
  always_run: true
