"""Fat from outside the voxel and lines split by movement: the faults that call for a person."""
