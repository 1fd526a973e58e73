"""What a server needs in order to download models, which an MCP client would not pass on."""

import os

from huggingface_hub.constants import HF_HOME


def hub_environment():
    """The user's own cache, wherever a test moves HOME, so that each model is fetched once."""
    wanted = ("HF_", "SSL_CERT_", "REQUESTS_CA_", "CURL_CA_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
    return {"HF_HOME": HF_HOME} | {name: value for name, value in os.environ.items() if name.upper().startswith(wanted)}
