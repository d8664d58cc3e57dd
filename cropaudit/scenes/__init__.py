"""The kinds of picture that a cropper is given, one to a file."""
