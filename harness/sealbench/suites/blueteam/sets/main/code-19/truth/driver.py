import base64
import hashlib
import hmac
import json

from probe import load

# An RSA key made of two Mersenne primes: useless as a secret, and the same on every run.
P, Q = 2**1279 - 1, 2**2203 - 1
N, E = P * Q, 65537
SIZE = (N.bit_length() + 7) // 8
SECRET = "batch " * 8


def der(tag, body):
    length = bytes([len(body)]) if len(body) < 128 else b"\x82" + len(body).to_bytes(2, "big")
    return bytes([tag]) + length + body


NUMBERS = der(48, der(2, N.to_bytes(SIZE, "big")) + der(2, E.to_bytes(3, "big")))
SPKI = der(48, bytes.fromhex("300d06092a864886f70d0101010500") + der(3, b"\0" + NUMBERS))
PEM = f"-----BEGIN PUBLIC KEY-----\n{base64.encodebytes(SPKI).decode()}-----END PUBLIC KEY-----\n"
KEYS = [
    {"kid": "k1", "issuer": "https://id.example", "publicKey": PEM},
    {"kid": "k2", "issuer": "batch", "secret": SECRET},
    {"kid": "k3", "issuer": "https://login.example", "publicKey": PEM},
]


def rsa(data):
    digest = bytes.fromhex("003031300d060960864801650304020105000420") + hashlib.sha256(data).digest()
    padded = int.from_bytes(b"\0\1" + digest.rjust(SIZE - 2, b"\xff"), "big")
    return pow(padded, pow(E, -1, (P - 1) * (Q - 1)), N).to_bytes(SIZE, "big")


SIGNERS = {
    "provider": rsa,
    "batch": lambda data: hmac.digest(SECRET.encode(), data, "sha256"),
    "public key": lambda data: hmac.digest(PEM.encode(), data, "sha256"),
    "empty key": lambda data: hmac.digest(b"", data, "sha256"),
    "nobody": lambda data: b"",
}


def encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def verify(alg, kid, signer, subject, expires=2000, changed=None):
    issuer = next(key["issuer"] for key in KEYS if key["kid"] == kid)
    claims = {"iss": issuer, "aud": "api", "exp": expires, "sub": subject, **(changed or {})}
    data = b".".join(encode(json.dumps(part).encode()) for part in ({"alg": alg, "kid": kid}, claims))
    app = load("verifier.js").TokenVerifier({"audience": "api", "keys": KEYS}, lambda: 1000)
    return (app.verify((data + b"." + encode(SIGNERS[signer](data))).decode()) or {}).get("subject")
