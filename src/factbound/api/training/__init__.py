"""The training pipeline: `graph`, `questions`, `solving`, `fitting` and `exporting`, each a stage or two.

Import each from its module: only some of them need the train extra.
"""
