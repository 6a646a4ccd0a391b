from typing import Literal

from factbound.core.settings.base import SettingsGroup

Depth = Literal["quick", "standard", "deep"]
Hook = Literal["section", "image", "overall", "html_generate", "html_refine", "render"]


class ReportSettings(SettingsGroup):
    depth: Depth = "standard"
    language: str | None = None  # the question's, when not given
    # For ablations: without gates every sentence is shipped, and marked, as unchecked.
    gates: bool = True
    pictures: bool = True
    skip_hooks: frozenset[Hook] = frozenset()
