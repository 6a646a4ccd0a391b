"""A language or vision model in this process. Only `card` can be imported without the train extra."""
