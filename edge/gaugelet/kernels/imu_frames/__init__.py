"""Finding and reading the frames of IMUs in a byte stream."""
