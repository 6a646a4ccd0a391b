"""Runs the calls that a model makes, and shows it their results. Every tool takes `query_list`."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import NamedTuple, get_args

from factbound.agent import document_tools
from factbound.agent.dialects import MOST_QUERIES
from factbound.agent.evidence import EvidenceStore
from factbound.agent.scoring import normalise
from factbound.agent.tools import LENS, TOOLS, QueryError, ToolContext, ToolResult, summarised
from factbound.agent.trajectory import Observation, Trajectory
from factbound.core.errors import OutageError
from factbound.core.settings import AgentSettings, ToolName
from factbound.models.messages import Model, ToolCall, ToolSpec
from factbound.models.prompts import clip, data, fitting
from factbound.runtime.events import Event, Listener, ignore

QUERY_TOKENS = 120
TRAINED_TOOLS: tuple[str, ...] = get_args(ToolName)  # those that search agents are trained with


class ToolUse(NamedTuple):
    tool: str
    queries: Sequence[str] = ()
    mistake: str = ""  # what is wrong with the call as the model wrote it


Outcomes = dict[str, list[ToolResult] | OutageError]  # by query


@dataclass(frozen=True)
class Toolbox:
    """`model_search` needs an expert, `view_page` a vision model, and the lens a question with pictures."""

    names: Sequence[str] = TRAINED_TOOLS
    settings: AgentSettings = field(default_factory=AgentSettings)
    expert: Model | None = None
    summariser: Model | None = None
    vision: Model | None = None
    survives_outages: bool = False  # a failed search is told to the model and recorded, not raised
    listener: Listener = ignore
    stage: str = "search"

    def offered(self, *, pictures: bool) -> list[ToolSpec]:
        absent = {
            LENS: not pictures,
            "model_search": not self.expert,
            document_tools.view_page.__name__: not self.vision,
        }
        queries = {"type": "array", "items": {"type": "string"}}
        parameters = {"type": "object", "properties": {"query_list": queries}, "required": ["query_list"]}
        return [
            ToolSpec(name=name, description=self._description(name), parameters=parameters)
            for name in self.names
            if not absent.get(name)
        ]

    def _description(self, name: str) -> str:
        """With the limit on its queries, where a model is likely to reach it."""
        most = self._most_queries(ToolUse(name))
        limit = f" At most {most} a call." if most < MOST_QUERIES and name != LENS else ""
        return TOOLS[name].description + limit

    async def seed(
        self, seeds: Sequence[ToolUse | Observation], store: EvidenceStore, trajectory: Trajectory
    ) -> Trajectory:
        """The trajectory with the results of calls that are made for the model, before its first turn."""
        made = iter(await self.run([s for s in seeds if isinstance(s, ToolUse)], store, trajectory))
        seen = (seed if isinstance(seed, Observation) else next(made) for seed in seeds)
        return trajectory.model_copy(
            update={"seeds": (*trajectory.seeds, *seen), "passages": tuple(store.passages)}
        )

    async def call(
        self, calls: Sequence[ToolCall], store: EvidenceStore, trajectory: Trajectory, *, sees: bool = False
    ) -> list[Observation]:
        """Runs calls as a model wrote them. The model's mistakes come back as text for it to read."""
        offered = [tool.name for tool in self.offered(pictures=bool(trajectory.pictures))]
        asked = [_read_call(call, offered) for call in calls]
        uses = [use._replace(queries=use.queries[: self._most_queries(use)]) for use in asked]
        observations = []
        for use, seen in zip(asked, await self.run(uses, store, trajectory, sees=sees), strict=True):
            parts = list(seen.parts)
            if (room := self.settings.response_tokens) and not use.mistake:
                parts = fitting(parts, room) or [clip(part, room) for part in parts[:1]]
            if len(use.queries) > self._most_queries(use) and use.tool != LENS:
                parts.insert(0, f"Only the first {self._most_queries(use)} queries were run.")
            observations.append(seen.model_copy(update={"parts": tuple(parts)}))
        return observations

    async def run(
        self, uses: Sequence[ToolUse], store: EvidenceStore, trajectory: Trajectory, *, sees: bool = False
    ) -> list[Observation]:
        """Runs every query at once. `sees` asks for the pictures themselves, beside their captions."""
        pictures = {f"picture {number}": picture for number, picture in enumerate(trajectory.pictures, 1)}
        context = ToolContext(store, self.settings, self.stage, pictures, sees, self.expert, self.vision)
        made = {_same(seen.tool, query) for seen in trajectory.observations for query in seen.queries}
        fresh: list[list[str]] = []
        for use in uses:
            fresh.append([])
            for query in pictures if use.tool == LENS and not use.mistake else use.queries:
                if _same(use.tool, query) not in made:
                    made.add(_same(use.tool, query))
                    fresh[-1].append(query)
        work = (
            self._outcome(context, use.tool, q) for use, own in zip(uses, fresh, strict=True) for q in own
        )
        outcomes = await asyncio.gather(*work, return_exceptions=True)
        for error in (each for each in outcomes if isinstance(each, BaseException)):
            if not (isinstance(error, OutageError) and self.survives_outages):
                raise error
        remaining = iter(each for each in outcomes if isinstance(each, list | OutageError))
        return [
            _observation(use, {query: next(remaining) for query in own}, store)
            for use, own in zip(uses, fresh, strict=True)
        ]

    async def _outcome(self, context: ToolContext, name: str, query: str) -> list[ToolResult]:
        self.listener(Event(kind="search", message=f"{name.replace('_', ' ').capitalize()}: {query}"))
        try:
            results = await TOOLS[name].run(context, query)
        except QueryError as error:
            return [ToolResult(note=str(error))]
        if self.summariser and name == "text_search":
            return await summarised(context, self.summariser, query, results)
        return results

    def _most_queries(self, use: ToolUse) -> int:
        return self.settings.queries if use.tool in TRAINED_TOOLS else MOST_QUERIES


def _observation(use: ToolUse, outcomes: Outcomes, store: EvidenceStore) -> Observation:
    """Handles are given out here, after every call has ended, so their order never depends on timing."""
    if use.mistake:
        return Observation(tool=use.tool, parts=(use.mistake,), mistaken=True)
    if not outcomes:
        return Observation(
            tool=use.tool, parts=("Refused: that was done before. Try something else, or answer.",)
        )
    searches = TOOLS[use.tool].searches
    failed = {query: str(each) for query, each in outcomes.items() if isinstance(each, OutageError)}
    found = {query: each for query, each in outcomes.items() if not isinstance(each, OutageError)}
    parts = [f'The search for "{data(query)}" failed; that says nothing of the sources.' for query in failed]
    parts += [f'Nothing was found for "{data(query)}".' for query, results in found.items() if not results]
    ordered = chain(*(zip_longest(*found.values()) if searches else found.values()))
    results = list(dict.fromkeys(filter(None, ordered)))
    passages = (passage for result in results for passage in result.passages)
    repeats = [store.handle(passage.spans[0]) for passage in passages if searches and store.holds(passage)]
    for result in results:
        new = [passage for passage in result.passages if not (searches and store.holds(passage))]
        lines = [*map(store.show_source, result.sources), data(result.note), store.show(new)]
        if text := "\n".join(filter(None, lines)):
            parts.append(text)
        for passage in result.passages:
            store.add(passage)
    if repeats:
        parts.append(f"Also found, and shown before: the passages at {', '.join(dict.fromkeys(repeats))}.")
    return Observation(
        tool=use.tool,
        queries=tuple(found),
        parts=tuple(parts),
        hits=tuple(result.hit for result in results if result.hit),
        pictures=tuple(result.picture for result in results if result.picture),
        outages=tuple(failed.values()),
    )


def _read_call(call: ToolCall, offered: Sequence[str]) -> ToolUse:
    if call.name not in offered:
        return ToolUse(call.name, mistake=f"There is no such tool. The tools are: {', '.join(offered)}.")
    if not (queries := _queries(call.arguments)) and call.name != LENS:
        mistake = 'The arguments must be {"query_list": ["..."]}, with at least one query.'
        return ToolUse(call.name, mistake=mistake)
    return ToolUse(call.name, queries)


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


def _same(tool: str, query: str) -> object:
    """Case, punctuation and the order of words don't make a new search."""
    return tool, frozenset(normalise(query).split()) if TOOLS[tool].searches else query
