"""The client of a team's server: push runs to it, and fetch them from it."""
