"""The scratch world: files that a replay may change, since they are thrown away."""
