from probe import attempt, load


def last(*calls):
    registry = load("registry.py").Registry()
    return [attempt(registry.call, *call) for call in calls][-1]


def shows(text, *calls):
    return text in str(last(*calls))
