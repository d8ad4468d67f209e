"""LangGraph: graphs, steps, state, checkpoints and stores."""
