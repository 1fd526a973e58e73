"""Every meter, once. `analyzer` measures streams, `report` judges files; docs/ears.md is the guide."""
