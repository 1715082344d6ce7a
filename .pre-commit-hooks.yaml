# Both hooks look at whole folders, since a changed header or macro affects files that are not
# staged. The cache keeps that cheap.
- id: shadergen-check
  name: validate shaders
  entry: shadergen check
  args: [.]
  language: python
  pass_filenames: false
  files: '(?i)\.(wgsl|glsl|glslh|h|inc|spv|comp|vert|frag|geom|tes[ce]|mesh|task|r(gen|int|ahit|chit|miss|call))$|(^|/)manifest\.json$'

- id: shadergen-build-check
  name: check that the shader pack is up to date
  entry: shadergen build --check
  language: python
  pass_filenames: false
  always_run: true
