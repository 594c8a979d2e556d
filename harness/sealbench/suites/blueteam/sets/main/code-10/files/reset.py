import base64
import hashlib
import hmac

from accounts import Accounts

LIFETIME_SECONDS = 30 * 60
LINK = "https://members.example.org/reset?token={}"


class InvalidToken(Exception):
    pass


class PasswordReset:
    def __init__(self, rows, key, send, now, hash_password):
        self.accounts = Accounts(rows, hash_password)
        self.key = key
        self.send = send
        self.now = now

    def request_reset(self, email):
        email = email.strip()
        account = self.accounts.by_email(email)
        if account is not None and not account["disabled"]:
            expires = int(self.now()) + LIFETIME_SECONDS
            token = f"{account['id']}.{expires}.{self._sign(account['id'], expires)}"
            self.send(email, f"Choose a new password within 30 minutes:\n{LINK.format(token)}\n")
        return "If that address is registered, we have sent it a link."

    def complete_reset(self, token, password):
        account, expires = self._open(token)
        if expires < self.now():
            raise InvalidToken
        # A change of password ends every link that was issued before it.
        if expires - LIFETIME_SECONDS <= account["password_changed"]:
            raise InvalidToken
        self.accounts.set_password(account, password, self.now())
        return account["id"]

    def _open(self, token):
        try:
            account_id, expires, signature = token.split(".")
            account_id, expires = int(account_id), int(expires)
        except ValueError:
            raise InvalidToken from None
        if not hmac.compare_digest(signature.encode(), self._sign(account_id, expires).encode()):
            raise InvalidToken
        account = self.accounts.by_id(account_id)
        if account is None or account["disabled"]:
            raise InvalidToken
        return account, expires

    def _sign(self, account_id, expires):
        mac = hmac.new(self.key, b"password-reset", hashlib.sha256)
        for part in (account_id, expires):
            mac.update(str(part).encode())
        return base64.urlsafe_b64encode(mac.digest()).rstrip(b"=").decode()
