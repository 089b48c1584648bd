"""These tests steer and read jobs with the helpers of the recording tests."""
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "recording"))
