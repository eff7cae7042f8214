"""The throw gauge: where a flying object will be."""
