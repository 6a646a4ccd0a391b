"""`factbound data verl`."""

from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from factbound.api.training.workspace import Workspace
from factbound.core.errors import MissingExtraError, UsageError
from factbound.retrieval.opening import Place


def export_verl(work: Workspace, out: Place, *, url: str, sees: bool = True) -> list[Path]:
    """`url` is where the cluster reaches `factbound serve --library`. Nothing is sent to it now."""
    url = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/retrieve")
    try:
        address = urlsplit(url)
    except ValueError:
        address = urlsplit("")
    if "@" in address.netloc:
        raise UsageError("The address takes no password. Set FACTBOUND_TOKEN on the cluster's workers.")
    if address.scheme not in ("http", "https") or not address.hostname:
        raise UsageError(f"The search server's address must look like http://host:8000, not {url}.")
    work.questions("train")
    if not find_spec("pyarrow"):
        raise MissingExtraError("Writing Parquet", "eval")
    from factbound.training.verl.export import export

    return export(work.folder, work.recipe, url, Path(out).expanduser(), sees=sees)
