"""Hold a cropper to a line: pass or fail, baselines, and change between two runs."""
