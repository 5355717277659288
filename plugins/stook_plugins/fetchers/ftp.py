"""One document over FTP."""

import ftplib
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import Field

from stook.plugin import Context, Document, Fetcher, InputError, Listing, Options


class FtpOptions(Options):
    url: str = Field(alias="location", pattern=r"(?i)^ftp://[^/\s]+/.*[^/]$", description="The file's URL.")
    timeout: float = Field(60, gt=0, description="Seconds to wait for a connection, or for the next bytes.")

    model_config = Options.model_config | {"validate_by_name": True}


class Ftp(Fetcher):
    """One file by FTP, downloaded again only if its time or size has changed."""

    Options = FtpOptions
    options: FtpOptions
    schemes = ("ftp",)

    def fetch(self, cursor: Any, ctx: Context) -> Generator[Document, None, Listing]:
        url, shown = urlsplit(self.options.url), urlsplit(ctx.secrets.redact(self.options.url))
        key = f"ftp://{shown.netloc.rpartition('@')[2]}{shown.path}"
        # The path is relative to where the login leads: https://www.rfc-editor.org/rfc/rfc1738#section-3.2.2
        path, copy = unquote(url.path[1:]), ctx.engine.new_file()
        try:
            with closing(ftplib.FTP(timeout=self.options.timeout)) as ftp, copy.open("wb") as file:
                ftp.connect(url.hostname or "", url.port or ftplib.FTP_PORT)
                ftp.login(unquote(url.username or ""), unquote(url.password or ""))
                ftp.voidcmd("TYPE I")
                size, modified = (_fact(ftp, f"{command} {path}") for command in ("SIZE", "MDTM"))
                if modified and cursor == [size, modified]:
                    return Listing(complete=False, cursor=cursor)
                ftp.retrbinary(f"RETR {path}", file.write, 1 << 20)
        except (OSError, EOFError, ValueError, ftplib.Error) as error:
            cause = str(error).rstrip(".") or "the server hung up"
            raise InputError(f"The download failed: {cause}. Check the address, or try later.", file=key) from None
        if size.isdecimal() and int(size) != copy.stat().st_size:
            raise InputError(f"{copy.stat().st_size:,} bytes came of {int(size):,}. Try again.", file=key)
        yield Document(key, copy, unquote(key.rpartition("/")[2]), named=True)
        return Listing(complete=True, cursor=[size, modified])


def _fact(ftp: ftplib.FTP, command: str) -> str:
    """Not every server has these commands: https://www.rfc-editor.org/rfc/rfc3659"""
    with suppress(ftplib.error_perm):
        return ftp.voidcmd(command)[3:].strip()
    return ""
