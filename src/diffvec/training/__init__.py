"""Examples and the training loop. Needs no geopandas, shapely or pyproj."""
