"""The experiments behind the tables of the manual."""
