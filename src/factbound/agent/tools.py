"""The tools, over any corpus. Each takes `query_list`, a list of strings."""

import asyncio
import json
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from factbound.agent.evidence import EvidenceStore
from factbound.agent.lookups import Lookups, ToolResult
from factbound.agent.scoring import normalise
from factbound.agent.trajectory import Observation, Trajectory
from factbound.core.errors import OutageError
from factbound.core.settings import AgentSettings, ToolName
from factbound.models.messages import Model, ToolCall, ToolSpec
from factbound.models.prompts import clip, data, fitting
from factbound.runtime.events import Event, Listener, ignore

QUERY_TOKENS = 120
LENS = "image_search_by_lens"
DESCRIPTIONS: dict[ToolName, str] = {
    "text_search": "Finds passages. Each query is a short phrase or question about one thing.",
    "image_search_by_text_query": "Finds pictures, with their captions. Each query describes a picture.",
    "image_search_by_lens": "Finds the pages that show the user's picture, or one like it. Needs no query.",
    "model_search": "Asks an expert model. Its reply is a lead to search for, and cannot be cited.",
    "read": "Shows more of a source. Each query is a handle, such as s12, to read around.",
}

Item = TypeVar("Item")


class Search(NamedTuple):
    tool: ToolName
    queries: Sequence[str] = ()


@dataclass(frozen=True)
class Toolbox:
    """`model_search` is offered only with an expert, and the lens only for a question with pictures."""

    names: Sequence[ToolName] = tuple(DESCRIPTIONS)
    settings: AgentSettings = field(default_factory=AgentSettings)
    expert: Model | None = None
    summariser: Model | None = None
    survives_outages: bool = False  # a failed search is told to the model and recorded, not raised
    listener: Listener = ignore
    stage: str = "search"

    def offered(self, *, pictures: bool) -> list[ToolSpec]:
        absent = {LENS: not pictures, "model_search": not self.expert}
        queries = {"type": "array", "items": {"type": "string"}}
        parameters = {"type": "object", "properties": {"query_list": queries}, "required": ["query_list"]}
        return [
            ToolSpec(name=name, description=DESCRIPTIONS[name], parameters=parameters)
            for name in self.names
            if not absent.get(name)
        ]

    async def seed(
        self, seeds: Sequence[Search | Observation], store: EvidenceStore, trajectory: Trajectory
    ) -> Trajectory:
        for seed in seeds:
            seen = seed if isinstance(seed, Observation) else await self.run(seed, store, trajectory)
            trajectory = trajectory.model_copy(update={"seeds": (*trajectory.seeds, seen)})
        return trajectory.model_copy(update={"passages": tuple(store.passages)})

    async def call(
        self, call: ToolCall, store: EvidenceStore, trajectory: Trajectory, *, sees: bool = False
    ) -> Observation:
        """Runs a call as a model wrote it. The model's mistakes come back as text for it to read."""
        offered = [tool.name for tool in self.offered(pictures=bool(trajectory.pictures))]
        tool = next((name for name in self.names if name == call.name and name in offered), None)
        if not tool:
            problem = f"There is no such tool. The tools are: {', '.join(offered)}."
            return Observation(tool=call.name, parts=(problem,), mistaken=True)
        queries = _queries(call.arguments)
        if not queries and tool != LENS:
            problem = 'The arguments must be {"query_list": ["..."]}, with at least one query.'
            return Observation(tool=tool, parts=(problem,), mistaken=True)
        seen = await self.run(Search(tool, queries[: self.settings.queries]), store, trajectory, sees=sees)
        if room := self.settings.response_tokens:
            parts = fitting(seen.parts, room) or [clip(part, room) for part in seen.parts[:1]]
            seen = seen.model_copy(update={"parts": tuple(parts)})
        if len(queries) <= self.settings.queries or tool == LENS:
            return seen
        note = f"Only the first {self.settings.queries} queries were run."
        return seen.model_copy(update={"parts": (note, *seen.parts)})

    async def run(
        self, search: Search, store: EvidenceStore, trajectory: Trajectory, *, sees: bool = False
    ) -> Observation:
        """`sees` asks for the pictures themselves, beside their captions."""
        tool = search.tool
        pictures = {f"picture {number}": picture for number, picture in enumerate(trajectory.pictures, 1)}
        made = {
            _same(query) for seen in trajectory.observations if seen.tool == tool for query in seen.queries
        }
        fresh: dict[frozenset[str], str] = {}
        for query in pictures if tool == LENS else search.queries:
            if _same(query) not in made:
                fresh.setdefault(_same(query), query)
        if not fresh:
            return Observation(
                tool=tool, parts=("Refused: that was done before. Try something else, or answer.",)
            )
        queries = list(fresh.values())
        for query in queries:
            self.listener(Event(kind="search", message=f"{tool}: {query}"))
        lookups = Lookups(store, self.settings, self.expert, self.stage, sees)
        works = [
            lookups.lens(pictures[query]) if tool == LENS else lookups.by_name(tool, query)
            for query in queries
        ]
        results = await _all(works)
        failed = {
            query: str(r) for query, r in zip(queries, results, strict=True) if isinstance(r, OutageError)
        }
        if failed and not self.survives_outages:
            raise OutageError(next(iter(failed.values())))
        found = {
            query: r for query, r in zip(queries, results, strict=True) if not isinstance(r, OutageError)
        }
        if self.summariser and tool == "text_search":
            found = {query: await lookups.summarised(self.summariser, query, r) for query, r in found.items()}
        return _observation(tool, found, failed, store)


def _observation(
    tool: str, found: dict[str, list[ToolResult]], failed: dict[str, str], store: EvidenceStore
) -> Observation:
    """Handles are given out here, after every search has ended, so their order never depends on timing."""
    parts = [f'The search for "{data(query)}" failed; that says nothing of the sources.' for query in failed]
    parts += [f'Nothing was found for "{data(query)}".' for query, findings in found.items() if not findings]
    earlier = EvidenceStore(store.corpus, store.passages)
    findings = list(
        dict.fromkeys(filter(None, (one for rank in zip_longest(*found.values()) for one in rank)))
    )
    repeats = []
    for finding in findings:
        new = [p for p in finding.passages if not store.holds(p) or tool == "read"]
        repeats += [store.handle(p.spans[0]) for p in finding.passages if p not in new and earlier.holds(p)]
        if text := "\n".join(filter(None, (data(finding.note), store.show(new)))):
            parts.append(text)
        for passage in finding.passages:
            store.add(passage)
    if repeats:
        parts.append(f"Also found, and shown before: the passages at {', '.join(dict.fromkeys(repeats))}.")
    return Observation(
        tool=tool,
        queries=tuple(found),
        parts=tuple(parts),
        hits=tuple(finding.hit for finding in findings if finding.hit),
        pictures=tuple(finding.picture for finding in findings if finding.picture),
        outages=tuple(failed.values()),
    )


async def _all(works: Iterable[Awaitable[Item]]) -> list[Item | OutageError]:
    results: list[Item | OutageError] = []
    for result in await asyncio.gather(*works, return_exceptions=True):
        if isinstance(result, BaseException) and not isinstance(result, OutageError):
            raise result
        results.append(result)
    return results


def _queries(arguments: str) -> list[str]:
    try:
        given = json.loads(arguments)
    except (ValueError, RecursionError):
        return []
    if isinstance(given, dict):
        given = given.get("query_list", given.get("query"))
    texts = (
        str(item) for item in (given if isinstance(given, list) else [given]) if isinstance(item, str | int)
    )
    return [
        clip(" ".join(text.encode(errors="replace").decode().split()), QUERY_TOKENS)
        for text in texts
        if text.strip()
    ]


def _same(query: str) -> frozenset[str]:
    """Case, punctuation and the order of words don't make a new query."""
    return frozenset(normalise(query).split())
