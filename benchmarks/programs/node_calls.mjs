// A conversation of about 200 kB that grows with each call. Prints the median time of a call.
const words = (seed, count) =>
  Array.from({ length: count }, (_, at) => ((seed * 7919 + at * 104729) % 99991).toString(36));
const messages = Array.from({ length: 100 }, (_, turn) => ({
  role: turn % 2 ? "assistant" : "user",
  content: words(turn, 420).join(" "),
}));
const times = [];
for (let call = 0; call < 150; call++) {
  messages.push({ role: "user", content: `Go on, ${call}.` });
  const body = JSON.stringify({ model: "gpt-4o-mini", messages });
  const began = performance.now();
  const url = `${process.env.OPENAI_BASE_URL}/chat/completions`;
  await (await fetch(url, { method: "POST", body })).json();
  times.push(performance.now() - began);
  await new Promise((go) => setTimeout(go, 10)); // Far less than a real model takes.
}
console.log(times.sort((a, b) => a - b)[times.length / 2]);
