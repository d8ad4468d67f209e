"""The seal: on Linux, the kernel asks this process before a replayed program reaches anything."""
