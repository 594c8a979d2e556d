"""What to do about each cause of a stopped gate, in words that suit the server."""

import json
import shlex

from sealbench.base.faults import JUDGES, Role
from sealbench.endpoint.inspection import LLAMA_CPP, LM_STUDIO, OLLAMA, VLLM

_ANYWHERE = {
    "sandbox": "Run `sealbench doctor`, and install what it names. Stored replies are kept.",
    "unreachable": "Check the address, and that the server is running.",
    "loading": "Wait until the server has loaded its model.",
    "rate_limited": "Wait, lower --concurrency, or raise --tries.",
    "server_error": "Read the server's log, or raise --tries if it is only overloaded.",
    "invalid_reply": "The server must finish each reply, and give its content as text. "
    "Read its log, and check that the address is its OpenAI-compatible one, ending in /v1.",
    "bad_key": "Put the key in OPENAI_API_KEY, or name its variable with --key-variable.",
    "no_quota": "Add credit to the account, or raise its spending limit.",
    "not_found": "Check that the address ends in /v1, and that --model is a name the server knows.",
    "rejected": "The server refuses upstream's request; the evidence says which part. "
    "Resume with another value for it, such as --max-tokens N, or --give-up on a few cases.",
    "no_inference": "The server answered without running the model. Read its log, then resume.",
    "proxy_cut": "Reach the server without its proxy, or resume with --stream, which keeps the "
    "connection busy.",
    "went_bad": "The server no longer runs the model soundly. Restart it, then resume.",
    "all_filtered": "The filter is no part of the model. Reach the server without it.",
    "open_thought": "Give the server a chat template that shows reasoning_content between the "
    "model's tags, or serve the model with --gguf and --fix.",
    "stop_token": "The server does not know {mark} as the model's stop token. Make it one, or "
    "resume with --extra-body {stop}, whose result is labelled patched.",
    "mangled": "The server or a proxy rewrites what the model writes. Update the server or the "
    "model's tokenizer files, or reach the server directly.",
    "content_parts": "Upstream reads content as text, not as a list of parts. Have the server "
    "send text, with the reasoning in a field of its own.",
    "unparsed_output": "The server cannot parse what the model writes. Use the model's own chat "
    "template, or a later build of the server.",
    "cache_full": "The requests in flight share one cache, and it is full. Resume with a lower "
    "--concurrency, or give the server more context.",
    "json_mode_rejected": "Upstream's request sets response_format json_object. Use a server "
    "that takes it, such as the one that --gguf starts. Or start a new run with "
    "--response-format json_schema or none, whose result is labelled patched.",
    "no_system_role": "Upstream's request has a system message, and it is never merged into the "
    "user's. Serve the model with a chat template that takes one.",
    "did_not_start": "Read server.log in the run's folder. A model newer than the pinned "
    "llama.cpp needs a build of your own: --llama-server FILE.",
    "out_of_memory": "Give the server less context, fewer GPU layers, or a smaller model.",
    "gpu_busy": "Close what holds the GPU (`ollama stop MODEL`, `lms unload --all`; nvidia-smi "
    "lists the rest), then resume. To run with what is free, set gpu_layers in a profile.",
    "lock_refused": "Raise `ulimit -l` (memlock in /etc/security/limits.conf; in the stack, "
    "SEALBENCH_MEMLOCK=-1), or leave out lock_memory.",
    "replica_refused": "Mend that machine, or take it out of the cluster. With --force, the "
    "other replicas go on without it.",
    "pin_mismatch": "Delete the file so that it is fetched again, or correct the profile's sha256. "
    "With --model-file, name the file that the server has loaded.",
    "model_changed": "Serve the model that the run began with, and keep it loaded.",
    "thinking_leak": "Have the server set reasoning apart, with the model's own chat template.",
    "wrapped_json": "The server does not enforce JSON mode, and upstream scores wrapped JSON 0. "
    "Use one that does, such as the one that --gguf starts.",
    "no_reasoning": "Use the model's own chat template, or set thinks = false in the profile.",
    "no_template": "Name the model's template as chat_template_file in a profile.",
    "no_tool_calls": "Serve the model with a chat template that has tools, on a server that "
    "reads tool calls out of its replies.",
    "no_images": "Use a model that sees, on a server that has loaded its vision projector. "
    "llama-server also needs --option image_url=standard, whose result is labelled patched.",
    "empty_answer": "More tokens will not help. Turn thinking off, or change the server build.",
    "answer_in_reasoning": "More tokens will not help. "
    "Turn thinking off, or change the server build.",
    "unbounded": "Give the server an output cap, or resume with --max-tokens 4096, whose result is "
    "labelled patched.",
    "context_too_small": "Give the server more context, or one slot. Prompts are never shortened, "
    "unless the suite has an option for it: see `sealbench suites`.",
    "prompt_cut": "Raise the context on the server, which is dropping part of the prompt.",
    "timeout": "Give the server a finite output cap, and set --timeout above that cap divided by "
    "its tokens a second. For a few cases, --give-up seals them as unanswered.",
    "too_slow": "Raise --timeout or leave it out. If the model overflows the GPU, "
    "give it fewer GPU layers or less context.",
    "thought_used_cap": "Give thinking a budget below the output cap, or raise the cap. If it has "
    "one already, the chat template does not let the server close the thought.",
    "cap_too_small": "Raise the server's output cap to 1024 or more, or resume with --max-tokens.",
}
_BY_SOFTWARE = {
    OLLAMA: {
        "unbounded": "Make a copy of the model with `PARAMETER num_predict 4096` in its Modelfile.",
        "context_too_small": "Start Ollama with OLLAMA_CONTEXT_LENGTH=16384, or more.",
        "prompt_cut": "Start Ollama with OLLAMA_CONTEXT_LENGTH=16384, or more.",
        "thought_used_cap": "Raise num_predict in the Modelfile. For a reasoning budget, "
        "serve the model with --gguf.",
        "not_found": "Give --model a name that `ollama list` shows.",
    },
    VLLM: {
        "no_tool_calls": "Start vLLM with --enable-auto-tool-choice and a --tool-call-parser.",
        "thinking_leak": "Start vLLM with the model's --reasoning-parser.",
        "context_too_small": "Start vLLM with a larger --max-model-len.",
    },
    LM_STUDIO: {
        "thinking_leak": "In LM Studio's developer settings, turn on the separation of "
        "reasoning_content and content.",
        "context_too_small": "Load the model with `lms load --context-length 16384`, or more.",
    },
    LLAMA_CPP: {
        "no_template": "Start llama-server with the model's template: --chat-template-file FILE.",
        "thinking_leak": "Start llama-server with --jinja --reasoning-format deepseek. If it has "
        "those, give it a template that declares the tags: --chat-template-file FILE.",
        "no_system_role": "Start llama-server with a template that takes a system message: "
        "--chat-template-file FILE.",
        "unbounded": "Start llama-server with -n 4096 --reasoning-budget 3072.",
        "thought_used_cap": "Start llama-server with a --reasoning-budget at least 512 below -n.",
        "cap_too_small": "Start llama-server with -n 1024 or more.",
        "context_too_small": "Start llama-server with --parallel 1 and a larger -c.",
    },
}
_CURED_BY_REQUEST = ("rejected", "proxy_cut", "stop_token", "unbounded", "cap_too_small")
_THINK_LESS = (
    "Resume with less thinking (--reasoning-effort low, or --template-arg enable_thinking=false) "
    "or a higher --max-tokens."
)
_OWN_PROJECTOR = (
    "Resume with the projector that is published with this model: --projector FILE. If that is "
    "loaded, start a new run with --option image_url=standard, or --force a model that sees poorly."
)


def advice(
    cause: str,
    software: str | None,
    role: Role = "model",
    mark: str | None = None,
    managed: bool = True,
) -> str:
    if role != "model" and cause == "bad_key":
        return f"Name the variable that holds its key: --{role} URL,model=LABEL,key-variable=NAME."
    if cause == "unreadable_verdict":
        kept = (
            "Each dialogue begins anew." if role not in JUDGES else "The model's replies are kept."
        )
        return f"Use another {role}: resume with --{role} PROFILE. {kept}"
    particular = _BY_SOFTWARE.get(software or "", {}).get(cause)
    if thinks_too_long := cause == "thought_used_cap" and not managed:
        text = f"{_THINK_LESS} Or: {particular}" if particular else _THINK_LESS
    elif cause == "no_images" and managed:
        text = _OWN_PROJECTOR
    elif cause == "stop_token":
        stop = shlex.quote(json.dumps({"stop": [mark]}, ensure_ascii=False))
        text = _ANYWHERE[cause].format(mark=mark, stop=stop)
    else:
        text = particular or _ANYWHERE[cause]
    by_request = (cause in _CURED_BY_REQUEST and not particular) or thinks_too_long
    if role != "model" and by_request:
        text += f" For the {role}, such a setting goes after a comma: --{role} MODEL,NAME=VALUE."
    return text
