"""Sample calls, one file for each group of functions. `table.Calls` describes their form."""
