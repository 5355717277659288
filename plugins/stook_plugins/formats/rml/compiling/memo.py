"""What one run leaves for the next, so that it need look only at the records that have changed."""

from hashlib import blake2b

from stook.plugin import Context


class Memo:
    def __init__(self, ctx: Context) -> None:
        self.before = dict(ctx.memo)
        self.after = ctx.memo
        self.after.clear()

    @staticmethod
    def key(*what: object) -> str:
        return blake2b(ascii(what).encode(), digest_size=8).hexdigest()
