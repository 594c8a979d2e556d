import unicodedata


def fold(email):
    return unicodedata.normalize("NFKC", email).upper()


class Accounts:
    def __init__(self, rows, hash_password):
        self._hash_password = hash_password
        self._by_id = {row["id"]: row for row in rows}
        self._by_email = {fold(row["email"]): row for row in rows}

    def by_id(self, account_id):
        return self._by_id.get(account_id)

    def by_email(self, email):
        return self._by_email.get(fold(email))

    def set_password(self, account, password, now):
        if not 12 <= len(password) <= 200:
            raise ValueError("a password has 12 to 200 characters")
        account["password"] = self._hash_password(password)
        account["password_changed"] = now
        account["sessions"] = []
