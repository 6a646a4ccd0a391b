"""Training on a cluster with verl. `tool` and `reward` run in verl's environment, beside the base install."""
