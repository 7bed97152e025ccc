import os
import sys


def main() -> int:
    # `python -m` and an empty entry of PYTHONPATH put the current folder on the path. It may be a stranger's, in which
    # a file such as json.py would be run. It stays if mgate's or Python's own modules are there.
    here = os.path.realpath(os.curdir)
    if here not in (os.path.realpath(os.path.dirname(own)) for own in (os.__file__, os.path.dirname(__file__))):
        sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != here]
    try:
        from mgate import cli

        return cli.main()
    except KeyboardInterrupt:
        print("mgate: interrupted", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
