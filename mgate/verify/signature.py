"""Makes and checks a certificate's signature by running ssh-keygen. No cryptography is done here."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from mgate.protocol import certificate
from mgate.protocol.canonical import Json
from mgate.protocol.errors import InputError, ProtocolError
from mgate.protocol.seal import read_back
from mgate.reading import naming, read_text

_CLOCK_SKEW = timedelta(minutes=15)
_KEY_TYPE = r"(?:ssh-|ecdsa-|sk-|rsa-)\S+ +AAAA"


class Issuers(NamedTuple):
    """The reader's allowed_signers file."""

    path: str
    content: bytes


def certify(suite: Json, key: str, issuer: str, now: datetime) -> Json:
    """A copy of `suite` that is signed with the private key in the file `key`, or with an agent's for a public one."""
    with naming(key):
        open(key, "rb").close()
    draft = certificate.drafted(suite, issuer, now)
    with tempfile.TemporaryDirectory(prefix="mgate-") as folder:
        message = Path(folder, "message")
        message.write_bytes(certificate.message(draft))
        # The message goes in a file so that the terminal is free to ask for a passphrase.
        result = _ssh_keygen("sign", "-f", os.path.abspath(key), str(message), stdin=None if os.isatty(0) else b"")
        if result.returncode:
            raise InputError(
                f"cannot sign with {key}: {_complaint(result)}; give a private key that only you can read, "
                "such as one from ssh-keygen -t ed25519"
            )
        suite = certificate.signed(draft, Path(folder, "message.sig").read_text("ascii"))
    certificate.validate_certificate(read_back(suite))
    return suite


def check_signature(suite: Json, issuers: Issuers, now: datetime) -> list[str]:
    """Check a well-formed certificate against the issuers whom the reader trusts, and say what that established.

    Raises:
        InputError: ssh-keygen is missing or too old.
        ProtocolError: no issuer whom the file trusts signed this suite.
    """
    issuer, stamp = suite["certificate"]["issuer"], suite["certificate"]["issued_at"]
    at, message = certificate.issued_at(suite), certificate.message(suite)
    if at > now + _CLOCK_SKEW:
        raise ProtocolError(f"the certificate is dated {stamp}, which is in the future (Rule 5)")
    with tempfile.TemporaryDirectory(prefix="mgate-") as folder:
        signers, signature = Path(folder, "allowed_signers"), Path(folder, "signature")
        signers.write_bytes(issuers.content)
        signature.write_bytes(suite["reports"][0]["signature"].encode())

        def verify(time: datetime) -> subprocess.CompletedProcess[bytes]:
            files = ("-f", str(signers), "-s", str(signature))
            return _ssh_keygen("verify", *files, "-I", issuer, f"-Overify-time={time:%Y%m%d%H%M%S}Z", stdin=message)

        result = verify(at)
        if result.returncode:
            if re.search(rb'Invalid "verify-time"|Invalid option|(?:unknown|illegal) option', result.stderr):
                raise InputError("this ssh-keygen is too old to check validity dates; install OpenSSH 9.1 or newer")
            if _ssh_keygen("check-novalidate", "-s", str(signature), stdin=message).returncode:
                raise ProtocolError("the certificate's signature is not a signature of this report (Rule 5)")
            why = _complaint(result).replace(str(signers), issuers.path)
            raise ProtocolError(
                f"{issuers.path} does not list the key that signed as {issuer!r} on {stamp}"
                + (f": {why} (Rule 5)" if why else " (Rule 5)")
            )
        lapsed = at < now and verify(now).returncode
    key = result.stdout.decode("utf-8", "replace").strip().rpartition(" with ")[2]
    established = [f"{issuer} signed this whole report, dated {stamp}, with the {key} that {issuers.path} lists."]
    if lapsed:
        established.append("That key has since expired. The date is the signer's own word.")
    return [*established, *certificate.in_words(suite["certificate"])]


def read_issuers(path: str) -> Issuers:
    """The file as ssh-keygen needs it, however an editor saved it. Its lines keep their numbers."""
    lines = [line.replace("\xa0", " ").strip() for line in re.split(r"\r\n|\r|\n", read_text(path))]
    entries = [line.expandtabs(1) for line in lines if line and not line.startswith("#")]
    if entries and not any(re.match(rf"\S.*? {_KEY_TYPE}", entry) for entry in entries):
        raise InputError(f"{path} is no allowed_signers file; each line needs a name, then a public key")
    return Issuers(path, "\n".join([*lines, ""]).encode())


def _ssh_keygen(action: str, *arguments: str, stdin: bytes | None) -> subprocess.CompletedProcess[bytes]:
    command = ["ssh-keygen", "-Y", action, "-n", certificate.NAMESPACE, *arguments]
    try:
        return subprocess.run(command, input=stdin, capture_output=True, check=False)
    except OSError as error:
        raise InputError(
            f"cannot run ssh-keygen ({error.strerror}); certificates need it, so install OpenSSH's client"
        ) from None


def _complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    lines = (line.strip(" .") for line in result.stderr.decode("utf-8", "replace").splitlines())
    return "; ".join([line for line in lines if line and not line.startswith(("@", "Signing file"))][:3])
