"""Read a folder of real photographs as it is: their faces, their labels and any thumbnails of them."""
