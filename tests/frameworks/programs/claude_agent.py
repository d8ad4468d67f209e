"""An agent with a sub-agent, and a tool that runs in this process."""

import asyncio
import sys

import claude_agent_sdk as sdk


@sdk.tool("weather", "The weather in a city.", {"city": str})
async def weather(arguments):
    with open("effects", "a") as log:  # noqa: ASYNC230
        log.write(arguments["city"])
    return {"content": [{"type": "text", "text": f"sunny in {arguments['city']}"}]}


async def main():
    scout = sdk.AgentDefinition("Looks up the weather.", "You scout.", ["mcp__sky__weather"])
    options = sdk.ClaudeAgentOptions(
        model="claude-haiku-4-5",
        tools=["Agent"],
        allowed_tools=["Agent", "mcp__sky__weather"],
        mcp_servers={"sky": sdk.create_sdk_mcp_server("sky", tools=[weather])},
        agents={"scout": scout},
    )
    async with sdk.ClaudeSDKClient(options) as client:
        await client.query("Plan a trip.")
        async for message in client.receive_response():
            if isinstance(message, sdk.ResultMessage):
                print(message.result)


if "init" in sys.argv:
    import unspool

    unspool.init()
asyncio.run(main())
