"""The attitude gauge: a fast gyro fused with a slow camera."""
