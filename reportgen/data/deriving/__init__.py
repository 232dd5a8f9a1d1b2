"""The spec's `derive`: a table with more columns, which are computed as each block is read."""
