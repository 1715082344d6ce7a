"""What the tests of `shadergen vendor` share."""
