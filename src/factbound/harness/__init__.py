"""Plan, research, synthesise, write and refine, with a gate after each stage."""
