"""What a GPU's own compiler makes of each shader: registers, spills and occupancy."""
