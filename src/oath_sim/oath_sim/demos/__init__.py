"""Human demonstrations: the format, importers and built-in examples."""
