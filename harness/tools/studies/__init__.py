"""`study`: claims, put to the test through the ordinary runner."""
