"""Tables in, numbers out. No images, no files and no sentences."""
