"""The token for a chosen server."""

from sovara_cli.client.settings import Choice
from sovara_wire.errors import NotSignedIn


def token_for(choice: Choice) -> str:
    if choice.token is not None:
        return choice.token
    if not choice.signed_in:
        raise _no_token(
            choice, f"You are not signed in to {choice.url}, which {choice.chosen_by} names."
        )
    from sovara_cli.client import system_keyring

    try:
        token = system_keyring.load(choice.url)
    except system_keyring.Unusable as error:
        message = f"The token for {choice.url} can't be read from the keyring: {error}."
        raise _no_token(choice, message, "Unlock the keyring, run") from error
    if not token:
        raise _no_token(choice, f"The keyring no longer has the token for {choice.url}.")
    return token


def _no_token(choice: Choice, message: str, opening: str = "Run") -> NotSignedIn:
    from shlex import quote

    # Quoted, since a cloned repository may have written the URL.
    return NotSignedIn(
        message,
        hint=f"{opening} `sovara login --url {quote(choice.url)}`, "
        "or set SOVARA_SERVER_URL and SOVARA_API_KEY.",
    )
