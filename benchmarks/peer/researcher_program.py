"""What a user of GPT Researcher writes. It runs in the peer's environment: QUESTION REPORT [STORE].

With a store, the folder is embedded once into FAISS, and later runs only load that.
"""

import asyncio
import os
import sys
from pathlib import Path

from gpt_researcher import GPTResearcher


async def stored(folder: Path):
    from gpt_researcher.document import DocumentLoader
    from langchain_community.vectorstores import FAISS
    from langchain_openai import OpenAIEmbeddings
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    embeddings = OpenAIEmbeddings(
        model="minilm", base_url=os.environ["EMBEDDING_URL"], check_embedding_ctx_length=False
    )
    if folder.exists():
        return FAISS.load_local(str(folder), embeddings, allow_dangerous_deserialization=True)
    pages = await DocumentLoader(os.environ["DOC_PATH"]).load()
    # The pieces of its local mode. Those of its own loader for stores overlap more, and would cost more.
    pieces = RecursiveCharacterTextSplitter(chunk_size=1000, chunk_overlap=100).create_documents(
        [page["raw_content"] for page in pages], [{"source": page["url"]} for page in pages]
    )
    store = FAISS.from_documents(pieces, embeddings)
    store.save_local(str(folder))
    return store


async def main(question: str, report: str, store: str | None = None) -> None:
    if store:
        sources = {"report_source": "langchain_vectorstore", "vector_store": await stored(Path(store))}
    else:
        sources = {"report_source": "local"}
    researcher = GPTResearcher(question, verbose=False, **sources)
    await researcher.conduct_research()
    Path(report).write_text(await researcher.write_report(), "utf-8")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
