import ipaddress
from urllib.parse import urljoin, urlsplit

REDIRECTS = (301, 302, 303, 307, 308)
MAX_HOPS = 4
INTERNAL = [
    ipaddress.ip_network(block)
    for block in (
        "0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16",
        "172.16.0.0/12", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3",
    )
]


class FetchError(Exception):
    pass


def is_internal(address):
    ip = ipaddress.ip_address(address)
    # The network has no IPv6 route to the outside.
    return ip.version != 4 or any(ip in block for block in INTERNAL)


class Fetcher:
    def __init__(self, resolve, transport):
        self.resolve = resolve
        self.transport = transport

    def get(self, url):
        host = self._host(url)
        address = self._public_address(host)
        for _ in range(MAX_HOPS):
            status, headers, body = self.transport(address, url)
            if status not in REDIRECTS:
                break
            url = urljoin(url, headers.get("location", ""))
            if self._host(url) != host:
                host = self._host(url)
                address = self.resolve(host)[0]
        if status != 200 or not headers.get("content-type", "").startswith("text/html"):
            raise FetchError("not a page")
        return body

    def _host(self, url):
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise FetchError("unsupported address")
        if parts.port not in (None, 80, 443) or "@" in parts.netloc:
            raise FetchError("unsupported address")
        return parts.hostname

    def _public_address(self, host):
        for address in self.resolve(host):
            if not is_internal(address):
                return address
        raise FetchError("unreachable host")
