import boto3

client = boto3.client("bedrock-runtime")
asked = {
    "modelId": "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "messages": [{"role": "user", "content": [{"text": "Hello."}]}],
}
print(client.converse(**asked)["output"])
for event in client.converse_stream(**asked)["stream"]:
    print(event.get("contentBlockDelta"))
