"""What can go wrong. Each message says why, and what to do."""


class TuneError(Exception):
    """The job failed. The other errors derive from this one."""


class BadRequest(TuneError, ValueError):
    """The request is wrong, or does not fit its kernel."""


class Unavailable(TuneError):
    """There is no daemon, it does not answer, or it has no GPU."""


class TimedOut(TuneError):
    """The time is up. The job goes on, and a later call finds its result."""


class NotStored(TuneError):
    """A lookup found no result. No job was started."""
