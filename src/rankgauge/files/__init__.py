"""Inputs as people really save them. Where two readings are possible, reading stops and names the flag."""
