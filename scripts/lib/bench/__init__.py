"""The measurements of scripts/bench. A part is a function of a Bench, and a row in __main__.py."""
