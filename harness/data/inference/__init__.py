"""This package infers what each column of a Sheet holds: numbers, dates, durations or categories.

`sheet_inference.infer_types` is the one way in. Beside it, `missing` lists the marks for missing values, and `levels`
matches new cells to the categories of training.
"""
