"""The visual working memory, the three image operations, and the hooks that refine images and the page."""

from factbound.harness.figures.directives import Directive, KeyFigurePick, SimpleDirective, VisualNeed
from factbound.harness.figures.layout import refine_layout
from factbound.harness.figures.studio import Studio
from factbound.harness.figures.visual import PictureFact, Visual

__all__ = [
    "Directive",
    "KeyFigurePick",
    "PictureFact",
    "SimpleDirective",
    "Studio",
    "Visual",
    "VisualNeed",
    "refine_layout",
]
