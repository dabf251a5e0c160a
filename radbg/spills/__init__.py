"""Rank what spills cost in whole files, and compare two builds."""
