"""The public models. Each file is one algorithm, which chooses its parts from the layers below."""
