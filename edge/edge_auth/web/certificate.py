"""A self-signed certificate, for a Pi that no certificate authority can reach."""

import ipaddress
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from edge_auth.store.private_files import write_private

LIFE = timedelta(days=820)  # Apple's devices refuse more than 825
RENEW_WITHIN = timedelta(days=60)


def provide(certificate_file: Path, key_file: Path, names: Collection[str]) -> None:
    """One that is there is kept while it fits, since every browser has to be told again to trust a new one."""
    wanted = {_alternative_name(name) for name in names}
    with suppress(OSError, ValueError, x509.ExtensionNotFound):
        old = x509.load_pem_x509_certificate(certificate_file.read_bytes())
        has_key = serialization.load_pem_private_key(key_file.read_bytes(), None).public_key() == old.public_key()
        covered = set(old.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
        if has_key and wanted <= covered and datetime.now(UTC) + RENEW_WITHIN < old.not_valid_after_utc:
            return
    key, start = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC) - timedelta(days=1)
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "edge-auth admin page")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number(), start, start + LIFE)
        .add_extension(x509.SubjectAlternativeName(sorted(wanted, key=str)), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    write_private(key_file, key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    write_private(certificate_file, certificate.public_bytes(pem))


def fingerprint(certificate_file: Path) -> str:
    """SHA-256, as browsers show it."""
    return x509.load_pem_x509_certificate(certificate_file.read_bytes()).fingerprint(hashes.SHA256()).hex(" ").upper()


def _alternative_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
