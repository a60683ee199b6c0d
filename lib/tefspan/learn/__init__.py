"""What both jobs fit: features, one linear head, folds and calibration."""
