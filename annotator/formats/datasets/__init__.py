"""The layouts of labelling tools and research data sets, one module each."""
