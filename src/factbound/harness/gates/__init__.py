"""The acceptance function of each stage: rules first, then a rubric."""
