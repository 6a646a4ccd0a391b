"""One module a command, with `add_arguments(parser)` and `run(arguments)`.

The first line of its docstring is its help. It imports the API inside `run`, so that `--help` is instant.
"""
