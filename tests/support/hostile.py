"""Text that must stay text, and a report rewritten to carry it everywhere."""

from factbound.core.report import Report

HOSTILE = (
    "</title></style></script><script>window.broken=1</script><img src=x onerror='window.broken=1'>\" "
    'onfocus="window.broken=1" [a](javascript:b) ![c](c.png) {{ 7*7 }} #panic() @bob $x$ | \x02'
)


def rewritten(report: Report, change) -> Report:
    """The same report, with `change` applied to every text that a user, source or model supplies."""
    kept = {
        "id",
        "ids",
        "section",
        "kind",
        "verdict",
        "status",
        "form",
        "file",
        "source",
        "span",
        "premises",
        "figure",
        "claim",
        "action",
        "computed",
        "density",
        "figure_width",
        "language",
        "sha256",
    }

    def walk(value):
        if isinstance(value, dict):
            return {key: item if key in kept else walk(item) for key, item in value.items()}
        if isinstance(value, list):
            return [walk(item) for item in value]
        return change(value) if isinstance(value, str) and value else value

    return Report.model_validate(walk(report.model_dump(mode="json")))
