"""Reading a file into a table: its format, where the table lies in it, and what its cells mean."""
