"""What a column of text means: numbers, dates, times of day or categories."""
