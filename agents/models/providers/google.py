"""Google's Gemini API."""

from typing import Any

from google.genai import Client
from google.genai.types import HttpOptions
from langchain_google_genai import ChatGoogleGenerativeAI

from memcurator.agents.models import replies
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.providers.api import ApiProvider


class Google(ApiProvider):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, replies.check_google)
        key = endpoint.api_key or "not-needed"
        options: dict[str, Any] = {
            "model": endpoint.model,
            "api_key": key,
            "reasoning_effort": endpoint.reasoning_effort,
        }
        if endpoint.temperature is not None:
            options["temperature"] = endpoint.temperature
        # Here 1 means one attempt, and 0 the SDK's default of five.
        model = ChatGoogleGenerativeAI(**options, vertexai=False, max_retries=1, disable_streaming=True)
        # The class has no argument for an HTTP client.
        connection = HttpOptions(
            base_url=endpoint.base_url, headers=dict(endpoint.headers), httpx_async_client=self.http
        )
        model.client = Client(vertexai=False, api_key=key, http_options=connection)
        self.model = model

    def schema_options(self, name: str, schema: dict[str, Any]) -> dict[str, Any]:
        return {"response_mime_type": "application/json", "response_json_schema": schema}


def connect(endpoint: Endpoint) -> Google:
    return Google(endpoint)
