"""The release number. Output folders record it."""

VERSION = "0.3.0"
