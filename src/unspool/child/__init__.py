"""What runs first in a process that unspool started."""
