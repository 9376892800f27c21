"""What was meant? Spelling and completion."""
