"""A LangChain agent with a retriever, a checkpointer and a store, called in both styles."""

import asyncio

from effects import effect
from langchain.agents import create_agent
from langchain.tools import tool
from langchain_core.retrievers import BaseRetriever
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore


class Saver(InMemorySaver):
    def put(self, *args, **kwargs):
        effect("checkpoint write")
        return super().put(*args, **kwargs)


class Manual(BaseRetriever):
    def _get_relevant_documents(self, query):
        effect(f"retriever {query}")
        return []


@tool
def refund(order: int) -> str:
    """Refund an order."""
    effect(f"tool refund {order}")
    return "refunded"


store, config = InMemoryStore(), {"configurable": {"thread_id": "t"}}
agent = create_agent(ChatOpenAI(model="gpt-4o-mini"), [refund], checkpointer=Saver(), store=store)
store.put(("users",), "ada", {"plan": "gold"})
print(store.get(("users",), "ada").value, Manual().invoke("refunds"))
print(agent.invoke({"messages": "order 7"}, config)["messages"][-1].text)
print(asyncio.run(agent.ainvoke({"messages": "order 8"}, config))["messages"][-1].text)
