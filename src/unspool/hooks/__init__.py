"""All that attaches to a program and knows no framework."""
