"""The instruments: time, memory, and the load of other programs."""
