"""Lets code that may never return see that the user has asked the run to stop."""

import threading

# It is set while a stop signal is being held back until the learner's step is over.
requested = threading.Event()
