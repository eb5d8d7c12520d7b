"""Runs inside Slicer and answers the tests' questions. Clicks and keys come from outside, through X."""
