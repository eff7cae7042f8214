"""A fuselage barrel in its fixture, measured by a laser tracker or a total station."""
