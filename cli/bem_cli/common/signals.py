"""Ends a long-running command in good order."""

import signal


def interrupt_on_termination() -> None:
    """SIGTERM and a closed terminal raise KeyboardInterrupt, as Ctrl-C does, so that clean-up runs."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
