"""What a user of PaperQA2 writes. It runs in the peer's environment: FOLDER INDEX ANSWERS QUESTION...

Pictures and metadata services are off, which saves it time. ANSWERS gets each answer, with the chunks that
its model was shown.
"""

import asyncio
import json
import os
import socket
import sys
from pathlib import Path


def only_loopback(host, *arguments, resolve=socket.getaddrinfo, **keywords):
    if host not in ("127.0.0.1", b"127.0.0.1"):
        raise SystemExit(f"It tried to reach {host}.")
    return resolve(host, *arguments, **keywords)


async def main(folder: str, index: str, answers: str, *questions: str) -> None:
    from paperqa import Settings, agent_query

    settings = Settings(
        llm="openai/scripted",
        summary_llm="openai/scripted",
        embedding="openai/minilm",
        embedding_config={"kwargs": {"api_base": os.environ["EMBEDDING_URL"]}},
        parsing={"use_doc_details": False, "multimodal": False},
        agent={
            "agent_llm": "openai/scripted",
            "index": {"paper_directory": folder, "index_directory": index},
        },
    )
    rows = []
    for question in questions:
        response = await agent_query(question, settings)
        shown = [(each.text.doc.content_hash, each.text.name) for each in response.session.contexts]
        rows.append({"status": response.status, "answer": response.session.answer, "shown": shown})
    Path(answers).write_text(json.dumps(rows), "utf-8")


if __name__ == "__main__":
    socket.getaddrinfo = only_loopback
    asyncio.run(main(*sys.argv[1:]))
