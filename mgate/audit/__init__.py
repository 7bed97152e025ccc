"""Scores a memory export: who wrote what, and with what authority.

bytes --stream--> records --export--> facts --scores, findings--> tallies --ledger--> entries --report--> layers

`files` opens the files, `checking` verifies a sealed audit, and `text` and `view` show one.
"""
