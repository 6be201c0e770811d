"""A process for each trial, with limits on its time and its memory."""
