"""What the data folder can tell its operator, as plain data for the terminal and the web."""
