"""The application: all that meets the network or a person."""
