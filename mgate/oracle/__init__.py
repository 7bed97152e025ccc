"""Who must be served what, written once. `docs/oracle.md` explains it.

tables --> histories --oracle--> trials
"""
