"""The programs that a front end hands to the machine: blocks of typed operations on registers."""
