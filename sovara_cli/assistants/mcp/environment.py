"""The variables that the MCP server needs. Some hosts pass on only those that its entry names."""

import os

_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy")
# Gemini CLI withholds a name with KEY or CERT in it, and a URL that holds a password.
SENSITIVE = ("SOVARA_API_KEY", "SSL_CERT_FILE", "SSL_CERT_DIR", "PYTHON_KEYRING_BACKEND", *_PROXIES)
NEEDED = (
    *("SOVARA_HOME", "SOVARA_SERVER_URL", "SOVARA_PROJECT", "SOVARA_ALLOW_HTTP"),
    *SENSITIVE,
    *("NO_PROXY", "no_proxy"),
    # To reach the keyring.
    *("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
    # For a local server that it starts to find its embedding model.
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT", "XDG_CACHE_HOME"),
    # To find transcripts.
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME"),
)


def drop_empty_variables() -> None:
    """Gemini CLI passes an unset one as empty, and an empty https_proxy cancels HTTPS_PROXY."""
    for name in SENSITIVE:
        if os.environ.get(name) == "":
            del os.environ[name]
