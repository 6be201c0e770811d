"""Running estimators outside the main process, and measuring them.

The main process starts one fork server, which imports the estimators' libraries and never fits with threads. For each
job the server forks a child and watches over it (`isolation`). The child does what `trial` says, with the instruments
of `measuring`.
"""
