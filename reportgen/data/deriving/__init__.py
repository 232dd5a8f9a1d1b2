"""Implements the spec's `derive`: extra columns, which are computed as each block is read."""
