"""From a file to sRGB pixels."""
