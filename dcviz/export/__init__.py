"""What leaves dcviz: labelled rows, tables, the HTML report and generated code. No Panel."""
