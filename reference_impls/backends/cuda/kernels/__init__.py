"""The kernels that run on the GPU. They divide the work among threads, and leave the formulas to the CPU's."""
