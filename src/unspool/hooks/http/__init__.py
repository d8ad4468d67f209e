"""Model calls at the HTTP layer, one module for each library."""
