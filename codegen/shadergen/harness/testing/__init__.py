"""`shadergen test`: choosing variants, running them, and the results."""
