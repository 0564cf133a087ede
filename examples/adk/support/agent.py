"""An agent with one tool. Its model is canned, so the example needs no key and no network."""

from google.adk.agents import Agent
from google.adk.models import BaseLlm, LlmResponse
from google.genai import types

ANSWERS = {
    "refund": "You can get a refund within 30 days.",
    "shipping": "Orders ship in 2 days, with tracking.",
    "warranty": "The warranty lasts 12 months.",
}


def look_up(topic: str) -> dict:
    """Returns the shop's policy on a topic."""
    return {"policy": ANSWERS.get(topic, "Let me find a colleague who knows.")}


def topic_of(question: str) -> str:
    topics = [topic for topic in ANSWERS if topic in question.lower()]
    return topics[0] if topics else "other"


class CannedModel(BaseLlm):
    """Calls the tool, then repeats what it returned."""

    async def generate_content_async(self, llm_request, stream=False):
        heard = llm_request.contents[-1].parts[0]
        if heard.function_response:
            reply = types.Part(text=heard.function_response.response["policy"])
        else:
            topic = topic_of(heard.text)
            reply = types.Part.from_function_call(name="look_up", args={"topic": topic})
        yield LlmResponse(
            content=types.Content(role="model", parts=[reply]),
            model_version=self.model,
            usage_metadata={"prompt_token_count": 12, "candidates_token_count": 4},
        )


root_agent = Agent(name="support", model=CannedModel(model="canned"), tools=[look_up])
