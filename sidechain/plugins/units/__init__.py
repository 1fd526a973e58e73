"""Real units: what a parameter's positions mean, from its value text or its LV2 description."""
