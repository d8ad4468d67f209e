"""Agents that are stopped before they are done, and raise nothing. The argument names one."""

import asyncio
import contextlib
import io
import sys

from orders import PROMPT, pay_back, stock

MODEL = "gpt-4o-mini"


def refund(order: int) -> str:
    """Refund an order.

    Args:
        order: The order's number.
    """
    return pay_back(order)


def smolagents_steps():
    from smolagents import OpenAIServerModel, ToolCallingAgent, tool

    agent = ToolCallingAgent([tool(refund)], OpenAIServerModel(MODEL), verbosity_level=-1)
    agent.run(PROMPT, max_steps=1)


def crewai_iterations():
    from crewai import Agent, Crew, Task
    from crewai.tools import tool

    about = {"role": "billing", "goal": "Help.", "backstory": "Of the desk."}
    agent = Agent(llm=f"openai/{MODEL}", tools=[tool(refund)], max_iter=1, **about)
    task = Task(description=PROMPT, expected_output="An answer.", agent=agent)
    with contextlib.redirect_stdout(io.StringIO()):  # Its panels hold random ids.
        Crew(agents=[agent], tasks=[task]).kickoff()


def dspy_iterations():
    import dspy

    dspy.configure(lm=dspy.LM(f"openai/{MODEL}"))
    dspy.ReAct("request -> answer", tools=[stock, refund], max_iters=2)(request=PROMPT)


def llama_index_iterations():
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.llms.openai import OpenAI

    async def main():
        agent = FunctionAgent(tools=[refund], llm=OpenAI(MODEL), early_stopping_method="generate")
        await agent.run(PROMPT, max_iterations=1)

    asyncio.run(main())


def strands_agent(name="billing"):
    from strands import Agent, tool
    from strands.models.openai import OpenAIModel

    model = OpenAIModel(model_id=MODEL)
    return Agent(name=name, model=model, tools=[tool(refund)], callback_handler=None)


def strands_turns():
    strands_agent()(PROMPT, limits={"turns": 1})


def strands_graph():
    from strands.multiagent import GraphBuilder

    builder = GraphBuilder()
    builder.add_edge(*(builder.add_node(strands_agent(name), name) for name in ("first", "second")))
    builder.set_max_node_executions(1)
    builder.build()(PROMPT)


def strands_cancelled():
    from strands.hooks import BeforeToolCallEvent

    agent = strands_agent()
    agent.hooks.add_callback(BeforeToolCallEvent, lambda _: agent.cancel())
    agent(PROMPT)


def agno_calls():
    from agno.agent import Agent
    from agno.models.openai import OpenAIChat

    Agent(name="billing", model=OpenAIChat(MODEL), tools=[stock, refund], tool_call_limit=1).run(
        PROMPT
    )


def agent_framework_agent(**limits):
    from agent_framework import Agent
    from agent_framework.openai import OpenAIChatCompletionClient

    client = OpenAIChatCompletionClient(model=MODEL)
    client.function_invocation_configuration.update(limits)
    return Agent(client, "Refund.", name="billing", tools=[refund])


def agent_framework_iterations():
    async def main():
        await agent_framework_agent(max_iterations=1).run(PROMPT)

    asyncio.run(main())


def agent_framework_streamed_calls():
    async def main():
        async for _ in agent_framework_agent(max_function_calls=1).run(PROMPT, stream=True):
            pass

    asyncio.run(main())


def autogen_agent(**options):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    return AssistantAgent("billing", OpenAIChatCompletionClient(model=MODEL), **options)


def autogen_team(**options):
    from autogen_agentchat.teams import RoundRobinGroupChat

    asyncio.run(RoundRobinGroupChat([autogen_agent()], **options).run(task=PROMPT))


def autogen_iterations():
    asyncio.run(autogen_agent(tools=[stock, refund], max_tool_iterations=2).run(task=PROMPT))


def autogen_turns():
    from autogen_agentchat.conditions import TextMentionTermination

    autogen_team(termination_condition=TextMentionTermination("APPROVE"), max_turns=1)


def autogen_messages():
    from autogen_agentchat.conditions import MaxMessageTermination, TextMentionTermination

    autogen_team(termination_condition=TextMentionTermination("APPROVE") | MaxMessageTermination(2))


def autogen_as_planned():
    from autogen_agentchat.conditions import MaxMessageTermination, SourceMatchTermination

    asyncio.run(autogen_agent(tools=[refund]).run(task=PROMPT))
    asyncio.run(autogen_agent(tools=[refund], max_tool_iterations=2).run(task=PROMPT))
    autogen_team(max_turns=1)
    autogen_team(termination_condition=MaxMessageTermination(2))
    autogen_team(
        termination_condition=MaxMessageTermination(2) | SourceMatchTermination(["billing"])
    )


globals()[sys.argv[1]]()
