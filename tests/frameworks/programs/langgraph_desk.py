import warnings

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, create_react_agent
from orders import LATER, PROMPT, pay_back, stock

warnings.simplefilter("ignore")


@tool
def refund(order: int) -> str:
    """Refund an order."""
    return pay_back(order)


def desk():
    model = ChatOpenAI(model="gpt-4o-mini", stream_usage=True)
    tools = ToolNode([tool(stock), refund], handle_tool_errors=True)
    graph = StateGraph(MessagesState)
    graph.add_node("triage", create_react_agent(model, [], name="triage"))
    graph.add_node("billing", create_react_agent(model, tools, name="billing"))
    graph.add_edge(START, "triage").add_edge("triage", "billing")
    return graph.compile(MemorySaver(), name="desk")


agent = desk()


def main():
    agent, config = desk(), {"configurable": {"thread_id": "chat-7"}}
    first = agent.invoke({"messages": PROMPT}, config)["messages"][-1].content
    *_, last = agent.stream({"messages": LATER}, config, stream_mode="values")
    return first, last["messages"][-1].content


if __name__ == "__main__":
    print(main())
