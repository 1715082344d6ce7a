# The smallest spec: it has shaders, and says nothing of how to launch them.
name: blur
axes:
  radius: [1, 2]
template: blur
