"""Deep research whose every sentence, number and figure is checked against its source."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from factbound.api.asking import ask, ask_async
    from factbound.api.editing import (
        edit,
        edit_async,
        rename_source,
        rename_source_async,
        restore,
        restore_async,
        undo,
        undo_async,
    )
    from factbound.api.exporting import export, export_async
    from factbound.api.extracting import extract, extract_async
    from factbound.api.follow_up import extend, extend_async
    from factbound.api.reporting import (
        open_report,
        plan,
        plan_async,
        report,
        report_async,
        resume,
        resume_async,
    )
    from factbound.api.verifying import verify, verify_async
    from factbound.core.errors import FactboundError
    from factbound.harness.editing import RefusedEditError
    from factbound.retrieval.library import Library
    from factbound.runtime.configuration import load_settings

# Each is imported on first use, so that a program loads only what it calls. NAME_async is beside NAME.
_HOMES = {
    "api.asking": ("ask",),
    "api.editing": ("edit", "rename_source", "restore", "undo"),
    "api.exporting": ("export",),
    "api.extracting": ("extract",),
    "api.follow_up": ("extend",),
    "api.reporting": ("open_report", "plan", "report", "resume"),
    "api.verifying": ("verify",),
    "core.errors": ("FactboundError",),
    "harness.editing": ("RefusedEditError",),
    "retrieval.library": ("Library",),
    "runtime.configuration": ("load_settings",),
}

__all__ = [
    "FactboundError",
    "Library",
    "RefusedEditError",
    "ask",
    "ask_async",
    "edit",
    "edit_async",
    "export",
    "export_async",
    "extend",
    "extend_async",
    "extract",
    "extract_async",
    "load_settings",
    "open_report",
    "plan",
    "plan_async",
    "rename_source",
    "rename_source_async",
    "report",
    "report_async",
    "restore",
    "restore_async",
    "resume",
    "resume_async",
    "undo",
    "undo_async",
    "verify",
    "verify_async",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in __all__ and name.removesuffix("_async") in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
