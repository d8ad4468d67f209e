import ollama

messages = [{"role": "user", "content": "Hello."}]
print(ollama.chat("qwen3:4b", messages).message.content)
print([part.message.content for part in ollama.chat("qwen3:4b", messages, stream=True)])
