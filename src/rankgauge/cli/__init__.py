"""The command line. Results go to stdout; progress, notes and warnings go to stderr."""

import errno
import io
import os
import sys
from typing import NoReturn

from cyclopts import CycloptsError, MissingArgumentError, UnknownOptionError, UnusedCliTokensError

from rankgauge.cli.commands import about_misplaced_flag, app
from rankgauge.cli.commands.shared_flags import ONE_FILE_EACH
from rankgauge.errors import InputError


def _stop(message: object, status: int) -> NoReturn:
    print("rankgauge:", *str(message).split(), file=sys.stderr)
    sys.exit(status)


def _abandon_stdout() -> None:
    """Python flushes stdout as it exits, and would report the same failure again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: list[str] | None = None) -> None:
    if sys.stdout is None:
        _stop("Cannot write the output: stdout is closed.", 1)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        command(*bound.args, **bound.kwargs)
        sys.stdout.flush()
    except MissingArgumentError as error:
        _stop(f"{error} {(error.argument and error.argument.parameter.help) or ''}", 2)
    except UnknownOptionError as error:
        typed = (error.token.keyword or error.token.value).partition("=")[0]
        misplaced = error.command_chain and about_misplaced_flag(error.command_chain[0], typed)
        _stop(misplaced or error, 2)
    except UnusedCliTokensError as error:
        from_a_glob = error.unused_tokens and all(map(os.path.exists, error.unused_tokens))
        _stop(f"{error} {ONE_FILE_EACH}" if from_a_glob else error, 2)
    except (InputError, CycloptsError) as error:
        _stop(error, 2)
    except KeyboardInterrupt:
        _stop("interrupted", 130)
    except MemoryError as error:
        _stop(f"Out of memory. {str(error) or 'Try fewer --threads, or a machine with more.'}", 1)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        _abandon_stdout()
        sys.exit(141)
    except OSError as error:
        _abandon_stdout()
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) and error.filename is None
        _stop(f"Cannot write the output: {error.strerror}." if full else error, 1)
