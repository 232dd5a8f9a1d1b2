"""Linear algebra and order statistics on plain arrays. Nothing here knows of terms or data."""
