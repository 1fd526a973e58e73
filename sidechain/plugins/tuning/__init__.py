"""Searches over renders. They see parameters only as coordinates from 0 to 1, on perceptual scales."""
