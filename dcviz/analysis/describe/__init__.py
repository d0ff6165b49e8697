"""What a clustering is: profiles, tables, layouts, maps and shapes."""
