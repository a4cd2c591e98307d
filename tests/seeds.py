"""The seeds of property tests. They are fixed, unless AGENTLAB_FUZZ_MINUTES asks for fresh ones for that long."""

import os
import secrets
import time

MINUTES = float(os.environ.get("AGENTLAB_FUZZ_MINUTES", 0))


def seeds(count, share=1.0):
    """`share` is this test's part of the time. AGENTLAB_FUZZ_SEED repeats the one seed that a failure has printed."""
    if "AGENTLAB_FUZZ_SEED" in os.environ:
        yield int(os.environ["AGENTLAB_FUZZ_SEED"])
    elif MINUTES:
        end = time.monotonic() + 60 * MINUTES * share
        while time.monotonic() < end:
            print("seed", seed := secrets.randbits(32))
            yield seed
    else:
        yield from range(count)
