"""Encoders turn a picture, a sound, a document or a series into the value that is stored."""

# The kinds whose files each give one row, with the endings of those files.
SUFFIXES = {
    "image": "avif bmp gif heic heif hif ico j2k jfif jp2 jpe jpeg jpg pbm pgm png pnm ppm tif tiff webp",
    "sound": "aif aifc aiff aac amr au caf flac m4a m4b mka mp2 mp3 oga ogg opus w64 wav weba wma wv",
    "document": "docx htm html markdown md pdf rst text txt xhtml",
}
# By the name of their features. A version rises whenever an encoder gives other values for the same file.
VERSIONS = {"hash": 2, "histogram": 2, "mfcc": 2, "concepts": 2}
