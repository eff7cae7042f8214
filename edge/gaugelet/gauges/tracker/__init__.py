"""The tracker gauge: points measured from a station in, points in the reference frame out."""
