"""Values: encode and restore them, mask them, and compare them."""
