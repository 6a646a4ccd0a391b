"""The visual working memory, the three image operations, and the hooks that refine images and the page."""

from factbound.harness.visuals.directives import Directive, KeyFigurePick, SimpleDirective, VisualNeed
from factbound.harness.visuals.layout import refine_layout
from factbound.harness.visuals.studio import Studio
from factbound.harness.visuals.visual import PictureFact, Visual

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
