"""Encoders turn a picture, a sound, a document or a series into the value that is stored."""

# The kinds whose files each give one row, with the endings of those files.
SUFFIXES = {
    "image": "avif bmp gif ico jfif jp2 jpeg jpg pbm pgm png ppm tif tiff webp",
    "sound": "aif aiff au caf flac mp3 oga ogg opus wav",
    "document": "markdown md rst text txt",
}
# By the name of their features. A version rises whenever an encoder gives other values for the same file.
VERSIONS = {"hash": 1, "histogram": 1, "mfcc": 1, "concepts": 1}
