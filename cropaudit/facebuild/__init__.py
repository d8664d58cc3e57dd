"""Make face sets: from photographs, or with an image model."""
