"""One thin module per framework. Each wakes when the program imports its framework."""
