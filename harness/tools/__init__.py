"""The commands for those who write plugins and algorithms."""
