"""Where to put the reference points of a laser tracker."""
