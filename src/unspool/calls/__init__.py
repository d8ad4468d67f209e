"""What a program does to the world outside it: commands, files and chance."""
