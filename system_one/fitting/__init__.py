"""From labelled rows to a calibration: linear maps, heads, tables and bounds on the risk."""
