"""Input conversion, the thread pool and small helpers. They know no learning algorithm."""
