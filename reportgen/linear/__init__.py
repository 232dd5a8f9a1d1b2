"""Design matrix, factor, least squares and influence: arrays in, arrays out."""
