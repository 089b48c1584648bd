"""Jobs from gtsynth."""
import json
from pathlib import Path

from tools import PROGRAMS, run

GTSYNTH = PROGRAMS / "gtsynth"


def synthesise(folder, ranks, events, *flags, **options):
    """Returns the truth."""
    run(GTSYNTH, "--ranks", ranks, "--events", events, *flags, folder, **options)
    return json.loads(Path(folder, "truth.json").read_text())
