"""Pure functions of a placement.

Ignored items have left the ranking, ranks start at 1, and a cutoff beyond the ranking means its length.
Each function gives the exact mean over all orders of the tie groups it is handed.
"""
