"""Drawing primitives on OpenCV, shared by the overlay, the reports and the page."""
