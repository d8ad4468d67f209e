"""The gateway: a server on loopback that records the model calls of programs in any language."""
