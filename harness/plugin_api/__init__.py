"""What plugins declare, and finding what they register."""
