"""A two-axis turntable that carries a target with an IMU, and the camera that watches it."""
