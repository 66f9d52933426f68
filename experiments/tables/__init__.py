"""The tables of the manual, as data: a module for each family."""
