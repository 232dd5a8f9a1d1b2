"""The release number. Output folders record it."""

VERSION = "0.2.1"
