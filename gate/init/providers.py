"""Tells from source which model providers it calls."""

import re

from gate.init.imports import python_modules

_OPENROUTER = r"@openrouter/|langchain[_/]openrouter|openrouter\.ai/api"
# Each provider's usual key, and what uses that key without naming it: an SDK or a model's id.
_USERS = {
    "ANTHROPIC_API_KEY": r"@ai-sdk/anthropic|@anthropic-ai/|(?:import|from) anthropic\b"
    r"|langchain[_/]anthropic|claude_agent_sdk|deepeval\.models .*Anthropic"
    r"|[\"' ]anthropic[:/]\w",
    "AZURE_OPENAI_API_KEY": r"AzureOpenAI|AzureChatOpenAI",
    "DEEPSEEK_API_KEY": r"@ai-sdk/deepseek|[\"' ]deepseek:\w",
    "GEMINI_API_KEY": r"@google/genai|[\"' ]gemini/\w",
    "GOOGLE_API_KEY": r"google\.adk|google\.genai|from google import genai|langchain_google_genai"
    r"|deepeval\.models .*Gemini|[\"' ]google(?:-gla)?:\w",
    "GOOGLE_GENERATIVE_AI_API_KEY": r"@ai-sdk/google[\"']",
    "GROQ_API_KEY": r"@ai-sdk/groq|(?:import|from) groq\b|langchain_groq|[\"' ]groq[:/]\w",
    "MISTRAL_API_KEY": r"@ai-sdk/mistral|(?:import|from) mistralai\b|[\"' ]mistral:\w",
    "OPENAI_API_KEY": r"@ai-sdk/openai[\"']|@openai/agents|from [\"']openai[\"']"
    r"|(?:import|from) openai\b|langchain[_/]openai|from agents import|deepeval\.models .*GPT"
    r"|[\"' ]openai[:/]\w",
    "OPENROUTER_API_KEY": rf"{_OPENROUTER}|[\"' ]openrouter[:/]\w",
    "XAI_API_KEY": r"@ai-sdk/xai|[\"' ]xai[:/]\w",
}
_PROVIDER = re.compile(
    r"(?:^|_)(?:ANTHROPIC|CLAUDE|OPENAI|AZURE|GEMINI|GOOGLE_(?:API|GEN\w+|CLOUD)|VERTEX\w*|BEDROCK"
    r"|DEEPSEEK|GROQ|MISTRAL|OPENROUTER|XAI|COHERE|TOGETHER|FIREWORKS|AI_GATEWAY|LLM|MODEL)(?:_|$)"
)
# Given a model as text, Vercel's AI SDK calls Vercel's gateway, not the provider.
_GATEWAY = re.compile(r"""from ["']ai["'][\s\S]*["'](?:openai|anthropic|google|xai)/\w""")
_AI_SDK_PROVIDER = re.compile(r"@ai-sdk/(?:openai|anthropic|google|xai)|@openrouter/")
_MODEL_LIBRARY = re.compile(r"(?:import|from) (?:litellm|langchain|pydantic_ai)|from [\"']ai[\"']")


def is_for_a_model(variable: str) -> bool:
    return bool(_PROVIDER.search(variable))


def uses_a_router(text: str) -> bool:
    return bool(re.search(_OPENROUTER, text))


def implied_keys(text: str, has_router: bool = False) -> set[str]:
    """Return the keys that the SDKs and model ids in some source read by themselves."""
    text += "".join(f"\nimport {module}" for module in python_modules(text))  # as in "import a, b"
    if has_router:  # an id such as "anthropic/claude" is then the router's, and needs its key alone
        text = re.sub(r"""(?<=["'])(?:anthropic|gemini|groq|openai|xai)/""", "", text)
    if _GATEWAY.search(text) and not _AI_SDK_PROVIDER.search(text):
        return {"AI_GATEWAY_API_KEY"}
    keys = {key for key, pattern in _USERS.items() if re.search(pattern, text)}
    if "deepeval.metrics" in text and "deepeval.models" not in text:  # its default judge
        keys.add("OPENAI_API_KEY")
    return keys


def uses_vertex_ai(text: str) -> bool:
    """Return True if the source itself sends Google's SDK to Vertex AI, which takes no such key."""
    return bool(re.search(r"""(?i)USE_VERTEXAI["'](?:,|\] =) ["'](?:true|1)|vertexai=True""", text))


def calls_a_model(text: str) -> bool:
    keys = re.findall(r"\b[A-Z][A-Z0-9_]*_API_KEY\b", text)
    return bool(implied_keys(text) or _MODEL_LIBRARY.search(text) or any(map(is_for_a_model, keys)))
