"""`shadergen bench` and `shadergen tune`."""
