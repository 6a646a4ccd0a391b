"""What a search of a library returns."""

from dataclasses import dataclass

from factbound.retrieval.library.images import FoundPicture
from factbound.retrieval.library.preparing import RecordId
from factbound.retrieval.library.texts import TextHit


@dataclass(slots=True)
class Hit:
    text: str  # the passage, or a picture's caption
    location: str  # a path relative to the folder that was indexed, a URL, or a record's id
    score: float
    title: str
    source: str
    id: RecordId  # a record's own id, or else one that names the passage or picture
    contents: str  # a record's own contents, or else the title in quotes, a line break and `text`
    page: int | None = None
    image: str | None = None
    block: int | None = None  # of a picture

    def as_json(self) -> dict[str, str | float]:
        shown = {"text": self.text, "location": self.location, "score": round(self.score, 4)}
        shown |= {"page": self.page, "image": self.image}
        return {name: value for name, value in shown.items() if value is not None}  # type: ignore[misc]


def text_hit(hit: TextHit) -> Hit:
    stored = hit.passage
    if stored.contents is None:
        name, contents = f"{stored.source}-{stored.number}", f'"{stored.title}"\n{stored.text}'
        return Hit(
            stored.text,
            str(stored.location),
            hit.score,
            stored.title,
            stored.source,
            name,
            contents,
            stored.page,
        )
    return Hit(
        stored.text, str(stored.location), hit.score, "", stored.source, stored.location, stored.contents
    )


def picture_hit(hit: FoundPicture) -> Hit:
    stored = hit.picture
    return Hit(
        *(stored.caption, stored.location, hit.score, stored.title, stored.source),
        id=f"{stored.source}.{stored.block}",
        contents=f'"{stored.title}"\n{stored.caption}',
        page=stored.page,
        image=stored.image or f"{stored.location}#picture-{stored.block}",
        block=stored.block,
    )
