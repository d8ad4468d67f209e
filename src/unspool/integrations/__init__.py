"""One module or package for each framework. Each wakes when the program imports it."""
