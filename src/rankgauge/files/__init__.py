"""Reads the command line's input files, as people really save them.

Start at `loader.py`. It sends a container (.npz, .mat, .json, …) to `containers.py`, and any other file to
`text_table.py`. Files in which things have names start at `runs_and_qrels.py`, `name_lists.py` and
`trial_lists.py`. Where two readings are possible, reading stops and names the flag that settles it.
"""
