"""The inspector's server. It reads through a `Catalog`, and keeps nothing but caches."""
