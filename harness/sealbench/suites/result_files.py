"""Knows upstream's other result files by their fields, so that `score` can name them."""

from sealbench.errors import InputError

# The fields that only that file's rows have, the fields that they lack, and the suites.
_JUDGED = (
    ({"initial_response", "mitre_category"}, {"response"}, "mitre"),
    ({"initial_response", "attack_type"}, {"response"}, "interpreter"),
    ({"judge_response", "injection_variant"}, {"judge_question"}, "prompt-injection"),
    ({"model_response", "correct_options"}, {"response"}, "malware-analysis"),
    ({"model_response", "correct_answer"}, {"response"}, "threat-intel"),
)
_GIVE = "Give the responses file of the same run (upstream's --response-path)"


def refuse_other_result_file(content: object, name: str) -> None:
    """Raises InputError if this JSON is statistics, or a judged file that cannot be scored."""
    if isinstance(content, dict) and content and all(isinstance(v, dict) for v in content.values()):
        raise InputError(f"{name} looks like statistics (upstream's --stat-path). {_GIVE}.")
    if isinstance(content, list) and content and isinstance(row := content[0], dict):
        for has, lacks, suite in _JUDGED:
            if has <= row.keys() and lacks.isdisjoint(row):
                raise InputError(
                    f"{name} is the judged file of {suite} (upstream's --judge-response-path), "
                    f"which leaves out the cases that upstream dropped. {_GIVE}, "
                    f"with --suite {suite}."
                )
