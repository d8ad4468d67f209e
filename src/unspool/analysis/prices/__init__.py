"""What a model call cost."""
