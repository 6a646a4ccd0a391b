"""The visual working memory, the three image operations, and the hooks that refine images and the page."""

from factbound.harness.figures.directives import Directive, KeyFigurePick, SimpleDirective, VisualNeed
from factbound.harness.figures.refining import refine_layout
from factbound.harness.figures.service import FigureService
from factbound.harness.figures.visual import PictureFact, Visual

__all__ = [
    "Directive",
    "FigureService",
    "KeyFigurePick",
    "PictureFact",
    "SimpleDirective",
    "Visual",
    "VisualNeed",
    "refine_layout",
]
