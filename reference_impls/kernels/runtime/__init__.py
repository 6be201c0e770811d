"""What kernels run on: the compiler and its cache, machine intrinsics, and the task queue."""
