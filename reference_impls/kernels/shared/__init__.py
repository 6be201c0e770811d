"""The records and kernels that several kinds of tree use."""
