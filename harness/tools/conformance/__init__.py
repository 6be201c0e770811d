"""`check`: whether an estimator keeps the protocol, and does what it declares."""
