"""What caused a run's trouble, and which runs' causes are one problem."""
