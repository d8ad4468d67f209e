"""Retrievers: the query, the ranked documents, and no search in a replay."""

import pytest
from lab import effects, notes
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import PromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnablePassthrough
from langchain_core.tools import create_retriever_tool
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import ChatOpenAI
from support import outline

both = pytest.mark.parametrize("method", ["invoke", "ainvoke"])
PAGES = [
    Document("tea tea rice", id="1", metadata={"source": "tea.md"}),
    Document("rice", id="2", metadata={"source": "rice.md"}),
]


class Words(Embeddings):
    def embed_documents(self, texts):
        return [[text.count("tea"), text.count("rice")] for text in texts]

    def embed_query(self, text):
        effects.append(f"search {text}")
        return self.embed_documents([text])[0]


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query):
        effects.append(f"search {query}")
        if query == "down":
            raise TimeoutError("the index gave no answer")
        return [Document("green", metadata={"url": "https://example.com/tea", "score": 0.5})]


async def call(runnable, method, given):
    result = getattr(runnable, method)(given)
    return await result if method == "ainvoke" else result


@both
def test_a_vector_store_gives_ranks_scores_and_sources(lab, method):
    retriever = InMemoryVectorStore.from_documents(PAGES, Words()).as_retriever()
    run = lab.round_trip(lambda: call(retriever, method, "rice"))
    assert lab.result == PAGES[::-1]
    (found,) = notes(run, "context")
    ranked = [(item["rank"], item["source"], round(item["score"], 3)) for item in found["items"]]
    assert (found["query"], ranked) == ("rice", [(1, "rice.md", 1.0), (2, "tea.md", 0.447)])


@both
def test_a_retriever_in_a_chain_stands_beside_the_model(lab, method):
    prompt = PromptTemplate.from_template("{context} {question}")
    given = {"context": Shelf(), "question": RunnablePassthrough()}
    chain = given | prompt | ChatOpenAI(model="gpt-4o-mini") | StrOutputParser()
    run = lab.round_trip(lambda: call(chain, method, "tea"))
    assert outline(run) == ["workflow chain ok", "  retrieval Shelf ok", "  model gpt-4o-mini ok"]
    assert notes(run, "context")[0]["items"] == [
        {"rank": 1, "content": "green", "score": 0.5, "source": "https://example.com/tea"}
    ]


@both
def test_a_retriever_inside_a_tool_is_served_with_it(lab, method):
    tool = create_retriever_tool(Shelf(), "search", "Search the shelf.")
    run = lab.round_trip(lambda: call(tool, method, {"query": "tea"}))
    assert outline(run) == ["tool search ok", "  retrieval Shelf ok"]


@both
def test_a_retrievers_exception_is_raised_again(lab, method):
    async def program():
        with pytest.raises(TimeoutError, match="no answer"):
            await call(Shelf(), method, "down")

    assert outline(lab.round_trip(program)) == ["retrieval Shelf failed"]


@pytest.mark.parametrize("prefix", ["", "a"])
@pytest.mark.parametrize("search", ["similarity_search", "similarity_search_with_score"])
def test_a_direct_search_of_a_vector_store_is_a_retrieval(lab, prefix, search):
    store = InMemoryVectorStore.from_documents(PAGES, Words())
    run = lab.round_trip(lambda: getattr(store, prefix + search)("rice", k=1))
    assert outline(run) == ["retrieval InMemoryVectorStore ok"]
    assert run.spans[0].input == {"query": "rice", "k": 1}
    assert notes(run, "context")[0]["items"] == [
        {"rank": 1, "id": "2", "content": "rice", "score": 1.0, "source": "rice.md"}
    ]
