name: blur
axes:
  radius: [1, 2, 4]
template: blur            # blur.wgsl.jinja and/or blur.glsl.jinja
